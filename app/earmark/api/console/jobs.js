import { call } from "./api.js";
import { button, el, show } from "./dom.js";

/** Shows a job's progress in `node` until it ends. Returns the job if it succeeded. */
export async function follow(job, node, activity) {
  const bar = el("progress", { max: 1, ariaLabel: activity });
  const cancel = button("Cancel", () => call("POST", `jobs/${job.id}/cancel`), "small");
  show(node, el("div", { className: "row" }, `${activity}…`, cancel), bar);
  while (["queued", "running"].includes(job.status)) {
    if (job.progress) bar.value = job.progress;
    await new Promise((resolve) => setTimeout(resolve, 300));
    job = await call("GET", `jobs/${job.id}`);
  }
  if (job.status !== "succeeded") throw new Error(job.error?.detail ?? "The job was cancelled.");
  return job;
}

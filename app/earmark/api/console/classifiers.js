import { call, listAll, part, request, upload } from "./api.js";
import { chosen, refreshContext } from "./context.js";
import { button, byId, count, el, notes, quiet, required, show } from "./dom.js";
import { audioInput } from "./input.js";
import { follow } from "./jobs.js";

const node = byId("classifier-details");

function destination() {
  const name = required("classifier-name", "Type a name for the classifier first.");
  return { name, label: required("example-label", "Type the class that these examples belong to.") };
}

async function addExamples(files) {
  const { name, label } = destination();
  const answer = await upload(`classifiers/${part(name)}/examples`, files, { label });
  await refreshContext({ classifier: name });
  await refresh();
  show(byId("example-answer"), quiet(`Added ${count(answer.examples.length, "example")} of ${label}.`), notes(answer.warnings));
}

function confusionTable({ labels, confusion_matrix: matrix }) {
  const rows = matrix.map((row, index) => {
    const total = row.reduce((sum, n) => sum + n, 0) || 1;
    const cell = (n) => el("td", { className: n / total > 0.6 ? "strong" : "", style: { "--share": `${(100 * n) / total}%` } }, n ? String(n) : "");
    return el("tr", {}, el("th", { scope: "row" }, labels[index]), row.map(cell));
  });
  const head = el("tr", {}, el("th"), labels.map((label) => el("th", { scope: "col" }, label)));
  return el("div", { className: "scroll", tabIndex: 0 }, el("table", { ariaLabel: "Confusion matrix" }, head, rows));
}

function exampleList(path, label, examples, suspects) {
  const rows = examples.map(({ id, filename, duration_seconds: seconds }) => {
    const doubt = suspects.get(id);
    const text = `${filename ?? `Example ${id}`} · ${seconds.toFixed(1)} s${doubt ? ` · sounds like ${doubt.sounds_like ?? "silence"}` : ""}`;
    const remove = () => request("DELETE", `${path}/examples/${id}`).then(refresh);
    return el("div", { className: doubt ? "row note" : "row" }, text, button("Remove", remove, "small danger"));
  });
  const doubts = examples.filter(({ id }) => suspects.has(id)).length;
  const facts = count(examples.length, "example") + (doubts ? ` · ${doubts} may be mislabelled` : "");
  return el("details", {}, el("summary", {}, el("strong", {}, label), quiet(facts, "span")), rows);
}

function controls(name, path) {
  const progress = el("div");
  async function train() {
    await follow(await call("POST", `${path}/train`), progress, "Training").finally(() => show(progress));
    await refresh();
  }
  async function erase() {
    if (!confirm(`Delete ${name} and its examples? This cannot be undone.`)) return;
    await request("DELETE", path);
    await refreshContext();
    await refresh();
  }
  return [el("p", { className: "actions" }, button("Train", train, "primary"), button("Delete classifier", erase, "danger")), progress];
}

audioInput(byId("example-input"), { onAudio: addExamples, several: true, check: destination });

export async function refresh() {
  const name = chosen().classifier;
  const [own, path] = [name !== "builtin", `classifiers/${part(name)}`];
  const classifier = await call("GET", path);
  const examples = own ? await listAll(`${path}/examples`) : [];
  const suspects = new Map(classifier.suspects.map((suspect) => [suspect.example, suspect]));
  if (own) byId("classifier-name").value = name;
  show(
    node,
    el("h2", {}, own ? name : "The built-in classifier"),
    [...Map.groupBy(examples, (example) => example.label)].map(([label, group]) => exampleList(path, label, group, suspects)),
    own && controls(name, path),
    notes(classifier.warnings),
    !classifier.model && quiet("Not trained yet."),
    classifier.accuracy !== null && [
      el("p", { className: "verdict" }, `${(100 * classifier.accuracy).toFixed(1)}% right`),
      quiet("On examples that it had not heard. Each row is a true class, and each column an answer."),
      confusionTable(classifier),
    ],
  );
}

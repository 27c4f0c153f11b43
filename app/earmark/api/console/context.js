// The gallery and classifier that every screen works with.

import { listAll } from "./api.js";
import { byId, el, show } from "./dom.js";

export const chosen = () => ({ gallery: byId("gallery").value, classifier: byId("classifier").value });

/** Keeps the place in the address, so that a reload returns to it. A key never stays there. */
export function remember() {
  const screen = document.querySelector("section:not([hidden])")?.id ?? "";
  history.replaceState(null, "", `#${new URLSearchParams({ screen, ...chosen() })}`);
}

/** Reloads both lists, keeping the present choices unless others are given. */
export async function refreshContext(wanted = {}) {
  const lists = { gallery: ["galleries", "default"], classifier: ["classifiers", "builtin"] };
  for (const [id, [path, fallback]] of Object.entries(lists)) {
    const choice = (wanted[id] || byId(id).value || fallback).normalize();
    const names = await listAll(path).then(
      (items) => items.map((item) => item.name),
      (error) => {
        if (error.code !== "wrong_scope") throw error;
        return [choice]; // A recognition key may use them, but not list them.
      },
    );
    show(byId(id), names.map((name) => el("option", { value: name }, name)));
    byId(id).value = names.includes(choice) ? choice : fallback;
  }
  remember();
}

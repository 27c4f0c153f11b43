// Building the page. Text only ever enters as text nodes, so a name cannot become markup.

export const byId = (id) => document.getElementById(id);

export function el(tag, { style = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const show = (node, ...children) => node.replaceChildren(...children.flat().filter(Boolean));
export const empty = (text) => el("p", { className: "empty" }, text);
export const quiet = (text, tag = "p") => el(tag, { className: "quiet" }, text);
export const failure = (error) => el("p", { className: "error", role: "alert" }, error.message);
export const notes = (warnings) => warnings.map((w) => el("p", { className: "note" }, w.detail));
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0.999) return ">99.9%";
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** Marks `node` busy during `work`, and shows any error in `errors`. */
export async function attempt(node, work, errors = byId("status")) {
  show(byId("status"));
  node.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    show(errors, failure(error));
  } finally {
    node.ariaBusy = null;
  }
}

export function button(text, work, className = "") {
  const node = el("button", { type: "button", className }, text);
  node.onclick = () => node.ariaBusy || attempt(node, work);
  return node;
}

export function download(blob, name) {
  const link = el("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function load(player, blob) {
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(blob);
}

export function required(id, message) {
  const value = byId(id).value.trim();
  if (value) return value;
  byId(id).focus();
  throw new Error(message);
}

// The public API, and nothing else.

import { byId } from "./dom.js";

export const part = encodeURIComponent;
const key = () => sessionStorage.getItem("key");
const address = (path, query) => new URL(`${path}?${new URLSearchParams(query)}`, location.href);

let asking;
function askForKey() {
  const dialog = byId("key-dialog");
  asking ??= new Promise((resolve) => {
    dialog.onclose = () => {
      sessionStorage.setItem("key", byId("key").value.trim().replace(/[^!-~]/g, ""));
      byId("key").value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

export async function request(method, path, { query = {}, body } = {}) {
  const headers = key() ? { Authorization: `Bearer ${key()}` } : {};
  const reply = await fetch(address(path, query), { method, headers, body }).catch(() => {
    throw new Error("The server cannot be reached. Is it running?");
  });
  if (reply.status === 401) {
    await askForKey();
    return request(method, path, { query, body });
  }
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: `The server said ${reply.status}.` }));
  throw Object.assign(new Error(problem.detail), { code: problem.code });
}

export const call = async (...args) => (await request(...args)).json();

export function upload(path, files, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const file of files) body.append("file", file);
  return call("POST", path, { body });
}

export async function listAll(path, query = {}) {
  const page = await call("GET", path, { query: { limit: 1000, ...query } });
  const cursor = page.next_cursor;
  return cursor ? page.items.concat(await listAll(path, { ...query, cursor })) : page.items;
}

export function openStream(query) {
  const url = address("stream", query);
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url, key() ? ["bearer", key()] : []);
}

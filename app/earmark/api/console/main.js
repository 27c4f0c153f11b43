import * as classifiers from "./classifiers.js";
import { refreshContext, remember } from "./context.js";
import { attempt, byId } from "./dom.js";
import { stopListening } from "./input.js";
import * as recognise from "./recognise.js";
import * as speakers from "./speakers.js";
import * as timeline from "./timeline.js";

const screens = { recognise, speakers, timeline, classifiers };
const tabs = document.querySelectorAll("nav button");
let current;

function open(name) {
  stopListening();
  current = name;
  for (const tab of tabs) {
    tab.ariaCurrent = String(tab.dataset.screen === name);
    byId(tab.dataset.screen).hidden = tab.dataset.screen !== name;
  }
  remember();
  attempt(byId(name), screens[name].refresh);
}

function followLink() {
  const link = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (link.key) sessionStorage.setItem("key", link.key);
  attempt(document.querySelector("main"), async () => {
    await refreshContext(link);
    open(Object.hasOwn(screens, link.screen) ? link.screen : "recognise");
  });
}

for (const tab of tabs) tab.onclick = () => open(tab.dataset.screen);
byId("gallery").onchange = byId("classifier").onchange = () => open(current);
window.onhashchange = followLink;
followLink();

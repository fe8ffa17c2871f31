// The tabs, and the result under them. It follows each change, and is dimmed while it is out of date.

import { $, button, element, refill, rendered } from "./dom.js";
import { markObstacle } from "./drawing.js";
import { hideNetwork, offerNetworks } from "./networks.js";
import { faultElement } from "./notices.js";
import { asked, commit, on, problem, question } from "./problem.js";
import { Lane } from "./server.js";
import { keep, recall } from "./storage.js";

const lane = new Lane();
const holders = new Set(); // fields whose text is not in the problem yet
let tab = "answer";
let isRead = false; // whether the outline is that of the present text
let analysis = null; // what the tab Data shows: a function that gives the details of its request
let wantsModels = false;

/** The request for the result on screen, if there is one. */
export function request() {
  if (tab === "data") return analysis?.() ?? null;
  return { view: tab, ...(tab === "answer" && wantsModels ? { countermodels: true } : {}) };
}

function display(children, { verdict = "", marks } = {}) {
  $("result").dataset.verdict = verdict;
  $("result").ariaBusy = false;
  refill($("result"), children, $("panel"));
  markObstacle(marks);
  $("spoken").textContent = $("result").firstElementChild?.textContent ?? "";
}

/** So that the field for the next line stands just under the derivation. */
function foldLastList(content) {
  const list = content.lastElementChild;
  if (!list.matches("h2 + ul")) return;
  const heading = list.previousElementSibling;
  heading.replaceWith(element("details", { class: "muted" }, element("summary", {}, heading.textContent), list));
}

function show(result) {
  const content = rendered(result.html);
  const remedies = result.remedies.map(({ html, text }) => {
    const apply = () => $("result").ariaBusy === "true" || holders.size || commit({ text });
    return element("li", {}, rendered(html), text && button("Apply", apply));
  });
  content.querySelector(".remedies")?.append(...remedies);
  const reasons = [...content.querySelectorAll(".reason")].slice(-result.judgements.length);
  result.judgements.forEach((verdict, index) => (reasons[index].dataset.judgement = verdict));
  if (tab === "answer" && result.verdict === "not_identifiable" && !wantsModels) {
    const prove = button("Show two models that prove it", () => ((wantsModels = true), update()));
    content.querySelector("h2")?.before(element("p", {}, prove));
  }
  if (tab === "proof") foldLastList(content);
  offerNetworks(content, result);
  display([content], result);
  if (document.activeElement.closest("#proving")) $("panel").scrollTop = $("panel").scrollHeight;
  if (document.activeElement.matches("#estimate, #test-fit")) $("estimate").scrollIntoView({ behavior: "smooth" });
}

const remark = (...said) => display([element("p", { class: "muted empty" }, ...said)]);

function outdate() {
  lane.cancel();
  hideNetwork();
  $("result").ariaBusy = true;
}

async function update() {
  outdate();
  if (!isRead) return;
  const details = request();
  if (!details) return display([]);
  if (!problem.outline.drawing) return display([faultElement(problem.outline.error)]);
  if (!problem.drawing.variables.length) return remark("Draw a graph, or start from one of the examples.");
  if (!question() && !["fit", "constraints"].includes(details.view)) {
    return remark("Type a question above, or pick a named effect.");
  }
  const onCancel = () => remark("Cancelled. ", button("Try again", update));
  try {
    await lane.run("Working", "show", { ...asked(), ...details }, { onResult: show, onCancel });
  } catch (error) {
    if (error.name !== "AbortError") display([faultElement(error)]);
  }
}

export function holdResult(field, isHeld) {
  holders[isHeld ? "add" : "delete"](field);
  $("result").classList.toggle("held", holders.size > 0);
}

export function analyse(details) {
  analysis = details;
  if (tab === "data") update();
}

export function openTab(view) {
  tab = $("panel").dataset.view = view;
  keep("tab", view);
  for (const each of $("tabs").children) {
    const isOpen = each.dataset.view === view;
    Object.assign(each, { ariaSelected: isOpen, tabIndex: isOpen ? 0 : -1 });
    if (isOpen) $("panel").ariaLabel = each.textContent;
  }
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== view;
  $("result").replaceChildren();
  update();
}

export function startResults() {
  const tabs = [...$("tabs").children];
  tabs.forEach((each, index) => {
    each.onclick = () => openTab(each.dataset.view);
    each.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = step && tabs.at((index + step) % tabs.length);
      if (next) next.focus(), next.click();
    };
  });
  on("change", () => ((isRead = wantsModels = false), outdate()));
  on("outline", () => ((isRead = true), update()));
  openTab(recall("tab") ?? tab);
}

// Opening and saving: the named file, the user's other files and the examples.

import { $, element, rendered } from "./dom.js";
import { complain, dismiss, notify } from "./notices.js";
import { choose, note, on, positionOf, problem, replace, work } from "./problem.js";
import { about, call, Lane } from "./server.js";

const CODINGS = { "Rows are causes": "rows", "Columns are causes": "columns", "causal-learn": "causal-learn", "pcalg PAG": "pcalg-pag" };
const opening = new Lane();

export const positions = () => Object.fromEntries(problem.drawing.variables.map(({ name }) => [name, positionOf(name) ?? [0, 0]]));
const isUnsaved = () => work.text !== work.saved?.text || work.saved.positions !== JSON.stringify(positions());
const hasHome = () => Boolean(about.file) && typeof work.saved?.version === "string";

export function download(content, extension) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: `${about.file?.name.replace(/\.[^.]*$/, "") ?? "problem"}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** If the server is gone, the text alone is still a whole problem file. */
const written = () => call("written", { text: work.text, positions: positions() }).catch(() => work.text);
const downloadProblem = async () => download(await written(), "ctf");
const CONFLICT_CHOICES = { "Download mine": downloadProblem, "Load the file": () => load().catch(complain) };

async function load() {
  const { text } = work;
  const document = await call("load");
  if (text !== work.text) return; // something was typed meanwhile
  dismiss("disk");
  await replace(document);
  note({ saved: { text: document.text, positions: JSON.stringify(positions()), version: document.version } });
}

async function saveNow() {
  if (!hasHome()) return downloadProblem();
  const saved = { text: work.text, positions: JSON.stringify(positions()) };
  try {
    const version = await call("save", { text: await written(), version: work.saved.version });
    dismiss("fault");
    note({ saved: { ...saved, version } });
  } catch (error) {
    complain(error, CONFLICT_CHOICES);
  }
}

let saving = Promise.resolve();
export const save = () => (saving = saving.then(saveNow));

/** A graph file replaces only the graph, unless the rest is an example that the user has left as it is. */
export async function openFile(file, coding) {
  const { text, example } = work;
  const document = await opening.run("Opening", "open", { uploads: [file], text: text === example ? "" : text, coding });
  return text === work.text ? replace(document) : openFile(file, coding);
}

export function tryOpening(file, coding) {
  return openFile(file, coding).catch((error) => {
    const choices = Object.entries(CODINGS).map(([label, chosen]) => [label, () => tryOpening(file, chosen)]);
    complain(error, !coding && /coding/.test(error.fix) ? Object.fromEntries(choices) : undefined);
  });
}

function takeExample({ text, positions }) {
  note({ example: text });
  return replace({ text, positions });
}

async function showGallery() {
  const cards = (await call("examples")).map((example) => {
    const words = [element("strong", {}, example.title), element("span", { class: "muted" }, example.summary)];
    const picture = element("span", { class: "picture", "aria-hidden": "true" }, rendered(example.picture));
    return element("button", { onclick: () => takeExample(example) }, picture, ...words);
  });
  $("examples").replaceChildren(...cards);
  $("gallery").showModal();
}

function showStatus() {
  const state = hasHome() ? (isUnsaved() ? " · not saved" : " · saved") : "";
  $("file-status").textContent = about.file ? about.file.name + state : "";
  document.title = about.file ? `${hasHome() && isUnsaved() ? "• " : ""}${about.file.name} · ctfcalc` : "ctfcalc";
}

/** If the named file has changed, it is loaded, unless that would replace unsaved work. */
async function followFile() {
  const { file } = await call("about");
  if (!file?.version || work.saved?.version === null || file.version === work.saved?.version) return;
  if (work.saved ? !isUnsaved() : !work.text) return load();
  notify(`${file.name} has changed on disk. This page shows your unsaved work.`, { actions: CONFLICT_CHOICES, kind: "disk" });
}

/** Shows the work that the browser kept, or else the named file, or else the first example. */
export async function openAtStart(isResumed) {
  const follow = () => (saving = saving.then(followFile).catch(complain));
  if (isResumed) await choose({}), await follow();
  else if (about.file) await load().catch((error) => (choose({}), complain(error, {})));
  else await takeExample((await call("examples"))[0]);
  if (about.file) addEventListener("focus", follow);
}

export function startFiles() {
  $("open").onclick = () => $("chooser").click();
  $("chooser").onchange = ({ target }) => tryOpening(target.files[0]).then(() => (target.value = ""));
  $("save").onclick = save;
  $("download").onclick = downloadProblem;
  $("show-examples").onclick = () => showGallery().catch(complain);
  $("blank").onclick = () => replace({ text: "", positions: {} });
  on("keep", showStatus);
}

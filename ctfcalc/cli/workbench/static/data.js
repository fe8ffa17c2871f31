// The tab Data: the user's tables, a graph learned from them, and estimates.

import { $, button, element, refill } from "./dom.js";
import { remember } from "./drafts.js";
import { Field } from "./field.js";
import { openFile } from "./files.js";
import { complain, faultElement } from "./notices.js";
import { on } from "./problem.js";
import { analyse, openTab, request } from "./results.js";
import { call, Lane, refuseLarge } from "./server.js";
import { keepLarge, recallLarge, whenAnotherTabKeeps } from "./storage.js";

const MOST_COLUMNS_SHOWN = 300;
const learning = new Lane();
let tables = []; // { file, label, exclude }

const options = () => $("options").value;
const observed = () => tables.find(({ label }) => label === "obs") ?? tables[0];

function columnList(table, columns) {
  const choices = columns.slice(0, MOST_COLUMNS_SHOWN).map((name) => {
    const onchange = ({ target }) => {
      table.exclude = target.checked ? table.exclude.filter((other) => other !== name) : [...table.exclude, name];
      keepLarge("tables", tables);
    };
    const box = element("input", { type: "checkbox", checked: !table.exclude.includes(name), onchange });
    return element("li", {}, element("label", {}, box, name));
  });
  return element("ul", { class: "chips", "aria-label": "Columns to learn from" }, ...choices);
}

function card(table) {
  const [size, contents] = [element("span", { class: "muted" }, "reading…"), element("div")];
  call("describe", { uploads: [table.file], options: options() }).then(
    ({ rows, columns, remarks }) => {
      size.textContent = `${rows.toLocaleString("en")} rows`;
      table.exclude = table.exclude.filter((name) => columns.includes(name));
      contents.append(columnList(table, columns), ...remarks.map((remark) => element("p", { class: "muted" }, remark)));
    },
    (error) => (size.remove(), contents.append(faultElement(error))),
  );
  const onchange = ({ target }) => ((table.label = target.value.trim() || "obs"), changed(false));
  const label = element("input", { value: table.label, size: 8, title: "obs, or an experiment such as do(X)", onchange });
  const drop = () => ((tables = tables.filter((other) => other !== table)), changed());
  const heading = [element("strong", {}, table.file.name), size, element("span", { class: "spacer" })];
  const controls = [element("label", {}, "holds ", label), button("Remove", drop, { class: "quiet" })];
  return element("li", {}, element("div", { class: "row" }, ...heading, ...controls), contents);
}

function changed(rereads = true) {
  keepLarge("tables", tables);
  showTables(rereads);
}

async function recallTables() {
  tables = (await recallLarge("tables")) ?? [];
  showTables(true);
}

function showTables(rereads) {
  learning.cancel();
  if (rereads) refill($("tables"), tables.map(card), $("add-table"));
  $("data").classList.toggle("has-tables", tables.length > 0);
  $("learned").replaceChildren();
  analyse(tables.length && request()?.view === "estimate" ? estimate : null);
}

/** The files are copied, so that later changes on disk cannot break them. */
export async function addTables(files) {
  try {
    refuseLarge([...tables.map(({ file }) => file), ...files]);
    for (const copy of await Promise.all(files.map(async (file) => new File([await file.arrayBuffer()], file.name)))) {
      const same = tables.find((table) => table.file.name === copy.name);
      if (same) same.file = copy;
      else tables.push({ file: copy, label: "obs", exclude: [] });
    }
  } catch (error) {
    return complain(error.cause ? error : { cause: "the file cannot be read", fix: "Choose a file, not a folder." });
  }
  openTab("data");
  changed();
}

const estimate = () => ({
  view: "estimate",
  uploads: tables.map(({ file }) => file),
  labels: tables.map(({ label }) => label),
  options: `--estimator ${$("estimator").value} ${$("sensitivity").checked ? "--sensitivity " : ""}${options()}`,
});

async function learn() {
  const { file, exclude } = observed();
  const settings = { method: $("method").value, alpha: Number($("alpha").value), exclude, options: options() };
  try {
    const { graph, notes } = await learning.run("Learning the graph", "learn", { uploads: [file], ...settings });
    await openFile(new File([graph], "learned.txt"));
    $("learned").replaceChildren(...notes.map((note) => element("p", { class: "muted" }, note)));
  } catch (error) {
    if (error.name !== "AbortError") $("learned").replaceChildren(faultElement(error));
  }
}

export function startData() {
  new Field($("options"));
  ["options", "method", "alpha", "estimator", "sensitivity"].forEach((id) => remember($(id)));
  $("options").onchange = () => changed();
  $("add-table").onclick = () => $("table-chooser").click();
  $("table-chooser").onchange = ({ target }) => addTables([...target.files]).then(() => (target.value = ""));
  $("learn").onclick = learn;
  const start = (details) => ($("learned").replaceChildren(), analyse(details));
  $("estimate").onclick = () => start(estimate);
  $("estimator").onchange = $("sensitivity").onchange = () => changed(false);
  $("test-fit").onclick = () => start(() => ({ view: "fit", uploads: [observed().file], options: options() }));
  on("replace", () => $("learned").replaceChildren());
  whenAnotherTabKeeps("tables", recallTables);
  recallTables();
}

// The menu Export: the result on screen or the graph, copied or saved.

import { $ } from "./dom.js";
import { download, positions } from "./files.js";
import { complain, notify } from "./notices.js";
import { asked } from "./problem.js";
import { request } from "./results.js";
import { Lane } from "./server.js";

async function exported(subject, format) {
  const details = subject === "graph" ? { view: "graph" } : request();
  if (!details) throw { cause: "there is no result on screen", fix: "Open the tab Answer, or make an estimate." };
  const encoded = await new Lane().run("Exporting", "export", { ...asked(), ...details, format, positions: positions() });
  return Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
}

/** Some browsers take the text only if the click itself promises it. One that refuses gets a file. */
async function copy(coming) {
  const blob = coming.then((bytes) => new Blob([bytes], { type: "text/plain" }));
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    notify("Copied.", { kind: "copied" });
  } catch {
    download(await blob, "tex");
  }
}

export function startExports() {
  $("exports").onclick = ({ target }) => {
    if (target.matches("button")) $("exports").hidePopover();
    if (!target.dataset.export) return;
    const [subject, format] = target.dataset.export.split(" ");
    const coming = exported(subject, format);
    ("copies" in target.dataset ? copy(coming) : coming.then((bytes) => download(bytes, format))).catch(complain);
  };
}

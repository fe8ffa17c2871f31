// Calls to the server. Its replies come as lines of JSON: results, progress, or an error.

import { $, button, element } from "./dom.js";
import { notify } from "./notices.js";

const GONE = {
  cause: "the server does not answer",
  fix: "Your work is kept in this browser. Start ctfcalc serve as before, and open the address that it prints.",
};
export const about = {}; // the named file, and the limit on uploads

async function* replies(name, body, signal) {
  try {
    const response = await fetch(`call/${name}`, { method: "POST", body, signal });
    if (!response.ok) return yield await response.json();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      yield* lines.map((line) => JSON.parse(line));
    }
  } catch {
    yield { error: GONE };
  }
}

export function refuseLarge(uploads) {
  if (uploads.reduce((sum, file) => sum + file.size, 0) > about.mostBytes) throw about.error;
}

/** The job's last result. Nothing is delivered once the signal is aborted. */
export async function call(name, { uploads = [], ...details } = {}, { signal, onResult, onProgress } = {}) {
  refuseLarge(uploads);
  const body = new FormData();
  body.append("arguments", JSON.stringify(details));
  for (const file of uploads) body.append("uploads", file);
  let last;
  for await (const reply of replies(name, body, signal)) {
    signal?.throwIfAborted();
    if (reply.error) throw reply.error;
    if (reply.progress) {
      onProgress?.(reply.progress);
    } else {
      last = reply;
      onResult?.(reply.result);
    }
  }
  signal?.throwIfAborted();
  if (!last) throw GONE;
  last.warnings?.forEach((warning) => notify(warning));
  return last.result;
}

/** Runs one job at a time: a new one cancels the old, whose result is never seen. A slow one shows its progress. */
export class Lane {
  #controller;

  cancel() {
    this.#controller?.abort();
  }

  async run(title, name, details, { onResult, onCancel } = {}) {
    this.cancel();
    const controller = (this.#controller = new AbortController());
    const [label, bar] = [element("span", {}, title), element("progress", { "aria-label": title })];
    const row = element("div", { class: "job" }, label, bar, button("Cancel", () => (controller.abort(), onCancel?.())));
    const onProgress = ({ label: stage, done, total }) => {
      label.textContent = `${title}: ${stage}`;
      if (total) bar.value = done / total;
    };
    const showing = setTimeout(() => $("jobs").append(row), 400);
    try {
      return await call(name, details, { signal: controller.signal, onResult, onProgress });
    } finally {
      clearTimeout(showing);
      row.remove();
    }
  }
}

// What the browser keeps between visits, apart for each named file. The server keeps nothing.

import { complain } from "./notices.js";
import { about } from "./server.js";

const FULL = { cause: "this browser cannot keep your work", fix: "Save it before you reload the page." };
const keyOf = (name) => `ctfcalc ${name} ${about.file?.path ?? ""}`;

export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(keyOf(name)));
  } catch {
    return null;
  }
}

/** Keeps the first of the values for which there is room. */
export function keep(name, ...values) {
  for (const value of values) {
    try {
      return localStorage.setItem(keyOf(name), JSON.stringify(value));
    } catch {
      continue;
    }
  }
  complain(FULL);
}

export function whenAnotherTabKeeps(name, action) {
  addEventListener("storage", (event) => event.key === keyOf(name) && event.newValue && action(recall(name)));
}

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function shelf() {
  const opening = indexedDB.open("ctfcalc");
  opening.onupgradeneeded = () => opening.result.createObjectStore("large");
  return (await settled(opening)).transaction("large", "readwrite").objectStore("large");
}

export const recallLarge = (name) => shelf().then((store) => settled(store.get(keyOf(name)))).catch(() => null);

/** Other tabs hear of it through a small value of the same name. */
export const keepLarge = (name, value) =>
  shelf()
    .then((store) => settled(store.put(value, keyOf(name))))
    .then(() => keep(name, Math.random()), () => complain(FULL));

// The network behind a step, which shows while the step is pointed at or has the focus.

import { $, element, rendered } from "./dom.js";
import { faultElement } from "./notices.js";
import { asked, problem } from "./problem.js";
import { Lane } from "./server.js";

const lane = new Lane();

export function hideNetwork() {
  lane.cancel();
  $("network").hidden = true;
}

async function showNetwork(statement) {
  try {
    const { svg, caption } = await lane.run("Drawing the network", "network", { ...asked(), statement });
    const picture = rendered(svg).firstElementChild;
    picture.style.width = `${picture.getAttribute("width") / 10}rem`;
    $("network").replaceChildren(picture, element("figcaption", { class: "ctfcalc" }, rendered(caption)));
  } catch (error) {
    if (error.name === "AbortError") return;
    $("network").replaceChildren(faultElement(error));
  }
  $("network").hidden = false;
}

/** Joins each line of a derivation with its reason, as a step. A class of graphs has no one network. */
export function offerNetworks(content) {
  for (const reason of content.querySelectorAll(".reason")) {
    const step = element("div", { class: "step" });
    reason.after(step);
    step.append(reason.previousElementSibling, reason);
    if (!reason.dataset.statement || problem.drawing.isClass) continue;
    reason.append(" ", element("span", { class: "tag" }, "network"));
    step.tabIndex = 0;
    step.onpointerenter = step.onfocus = () => showNetwork(reason.dataset.statement);
    step.onpointerleave = () => step === document.activeElement || hideNetwork();
    step.onblur = hideNetwork;
    step.onkeydown = ({ key }) => key === "Escape" && hideNetwork();
  }
}

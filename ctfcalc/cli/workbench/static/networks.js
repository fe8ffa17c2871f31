// The network behind a step, which shows while the step is pointed at or has the focus.

import { $, element, rendered } from "./dom.js";
import { faultElement } from "./notices.js";
import { Lane } from "./server.js";

const lane = new Lane();

export function hideNetwork() {
  lane.cancel();
  $("network").hidden = true;
}

async function showNetwork(details) {
  try {
    const { svg, caption } = await lane.run("Drawing the network", "network", details);
    const picture = rendered(svg).firstElementChild;
    picture.style.width = `${picture.getAttribute("width") / 10}rem`;
    $("network").replaceChildren(picture, element("figcaption", { class: "ctfcalc" }, rendered(caption)));
  } catch (error) {
    if (error.name === "AbortError") return;
    $("network").replaceChildren(faultElement(error));
  }
  $("network").hidden = false;
}

/** Joins each line of a derivation with its reason, as a step. */
export function offerNetworks(content, { diagrams, notation }) {
  for (const reason of content.querySelectorAll(".reason")) {
    const step = element("div", { class: "step" });
    reason.after(step);
    step.append(reason.previousElementSibling, reason);
    if (!reason.dataset.network) continue;
    const { diagram, sides } = JSON.parse(reason.dataset.network);
    reason.append(" ", element("span", { class: "tag" }, "network"));
    step.tabIndex = 0;
    step.onpointerenter = step.onfocus = () => showNetwork({ diagram: diagrams[diagram], sides, notation });
    step.onpointerleave = () => step === document.activeElement || hideNetwork();
    step.onblur = hideNetwork;
    step.onkeydown = ({ key }) => key === "Escape" && hideNetwork();
  }
}

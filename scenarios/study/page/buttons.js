// The buttons that end a screen. A tap that was meant for the last screen must not end the next.

import { html, main } from "./dom.js";

let hold = null;

/** Ignore these buttons for a moment. If `renewed`, each tap meanwhile begins the moment again. */
export function holdButtons(seconds, renewed = false) {
  clearTimeout(hold?.timer);
  hold = { seconds, renewed, timer: setTimeout(release, 1000 * seconds) };
}

function release() {
  hold = null;
  for (const button of main.querySelectorAll(".go")) button.removeAttribute("aria-disabled");
}

main.addEventListener("click", (event) => {
  if (!hold || !event.target.closest(".go")) return;
  event.stopPropagation();
  event.preventDefault();
  if (hold.renewed) holdButtons(hold.seconds, true);
}, true);

/** With no `onclick`, it submits its form. */
export function goButton(text, onclick, attributes = {}) {
  const behaviour = onclick ? { type: "button", onclick } : {};
  const held = { "aria-disabled": hold ? "true" : false };
  return html("button", { id: "go", class: "go", ...behaviour, ...held, ...attributes }, text);
}

/** The attributes of a button that is disabled if there is a `reason`, which `reasonLine` shows. */
export function disabledBy(reason) {
  return reason ? { disabled: true, "aria-describedby": "reason" } : {};
}

export function reasonLine(reason) {
  return html("p", { id: "reason", class: "note" }, reason);
}

// The screens before the game: consent, and the queue.

import { goButton } from "./buttons.js";
import { html, paragraphs, show } from "./dom.js";
import { filledIn, say } from "./texts.js";

export function contactLine({ contact }) {
  return contact && html("p", { class: "note" }, say("contact", { contact }));
}

/** A form whose one button gives `onId` the participant's id, which it asks for if need be. */
export function idForm(visit, buttonText, onId) {
  const rules = { required: true, maxlength: 100, pattern: ".*\\S.*", autocomplete: "off", autocapitalize: "off" };
  const field = html("input", { id: "id", type: "text", dir: "auto", value: visit.id, ...rules });
  const onsubmit = (event) => {
    event.preventDefault();
    onId(visit.asksId ? field.value : visit.id);
  };
  return html("form", { onsubmit }, visit.asksId && html("label", {}, say("id_label"), field), goButton(buttonText));
}

export function consentScreen(screen, visit) {
  const { trying, previewing, consent } = visit.welcome;
  const decline = html("button", { id: "decline", class: "plain", onclick: visit.decline }, say("consent_decline"));
  show([
    html("h1", {}, say("consent_heading")),
    previewing && html("p", { class: "told" }, say("preview")),
    paragraphs(trying ? say("try_consent") : filledIn(consent)),
    !trying && contactLine(visit.welcome),
    !previewing && idForm(visit, say(trying ? "try_agree" : "consent_agree"), visit.join),
    !previewing && !trying && decline,
  ]);
}

export function waitingScreen({ position, minutes, limit }, visit, isUpdate) {
  show([
    html("h1", {}, say("waiting_heading")),
    html("p", { class: "told" },
      html("b", {}, say("waiting_position", { position })), " ",
      minutes === null ? say("waiting_standby") : say("waiting_time", { minutes })),
    paragraphs(say("waiting")),
    paragraphs(say("waiting_limit", { minutes: limit })),
  ], isUpdate);
}

export function calledScreen({ minutes }, visit, isUpdate) {
  document.title = say("called_heading");
  if (!isUpdate) ring();
  show([
    html("h1", {}, say("called_heading")),
    paragraphs(say("called", { minutes })),
    goButton(say("called_answer"), visit.answerCall),
  ], isUpdate);
}

/** For someone who is looking at another tab. A browser allows it only after a click on this page. */
function ring() {
  if (!navigator.userActivation?.hasBeenActive) return;
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 660 });
  tone.connect(new GainNode(audio, { gain: 0.15 })).connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(audio.currentTime + 0.4);
}

// The two screens of a trial: making the move, and seeing its outcome.

import { board, hasLongNames, nameOf } from "./board.js";
import { disabledBy, goButton, holdButtons, reasonLine } from "./buttons.js";
import { html, show } from "./dom.js";
import { rulesButton } from "./lessons.js";
import { directionOf, listed, say } from "./texts.js";

const PARTS = ["push", "cover"];
const SECOND_TAP_SECONDS = 0.5;

const sameLights = (one, other) => [...one].sort().join(" ") === [...other].sort().join(" ");
const sameArrows = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const lightsInWords = (lights) => listed(lights.map(nameOf));
const endsInWords = ([cause, effect]) => ({ cause: nameOf(cause), effect: nameOf(effect) });

function moveInWords(move) {
  const parts = PARTS.filter((part) => move[part].length);
  return listed(parts.map((part) => say(`move_${part}`, { lights: lightsInWords(move[part]) }))) || say("move_nothing");
}

function arrowsInWords(arrows) {
  return arrows.map((arrow) => say("arrow", endsInWords(arrow))).join("; ") || say("no_arrows");
}

function header({ puzzle, puzzles, trial, trials }) {
  return html("div", {},
    html("h1", { class: "status" },
      html("span", {}, puzzle ? say("puzzle", { puzzle, puzzles }) : say("practice")),
      html("span", {}, trial > trials ? say("extra_trial", { trial: trial - trials }) : say("trial", { trial, trials }))),
    html("progress", { max: trials, value: trial, "aria-hidden": true }));
}

function announcement({ announced, role }) {
  if (!announced || role === "autonomous") return null;
  return html("p", { class: "told" }, say("announced", endsInWords(announced)));
}

/** For an observer who keeps the leader's pace: a bar that runs down while the screen is seen. */
function countdown(seconds, turn, end) {
  const bar = html("progress", { max: seconds, value: seconds - turn.stopwatch.shown });
  turn.onTick = () => {
    bar.value = seconds - turn.stopwatch.shown;
    if (turn.stopwatch.shown >= seconds) end();
  };
  return html("label", { class: "note" }, say("time_left"), bar);
}

function watchedMoveScreen(screen, turn) {
  const goOn = () => turn.act();
  show([
    header(screen),
    html("p", { class: "prompt" }, say("move_observer")),
    announcement(screen),
    board(screen.lights, screen.answer ?? [], { class: "faint" }),
    screen.seconds === null ? goButton(say("watch"), goOn) : countdown(screen.seconds, turn, goOn),
    rulesButton(screen, turn),
  ]);
}

export function moveScreen(screen, turn) {
  const { lights, role } = screen;
  if (role === "observer") return watchedMoveScreen(screen, turn);
  const move = turn.draft.move ?? { push: [], cover: [] };
  const announced = turn.draft.announced ?? ["", ""];
  const limits = { push: screen.pushes, cover: screen.covers };

  function changed() {
    turn.keep({ move, announced });
    draw(true);
  }

  /** A light that is chosen beyond the limit takes the place of the one that was chosen first. */
  function set(light, part) {
    for (const other of PARTS) move[other] = move[other].filter((chosen) => chosen !== light);
    if (part) move[part] = [...move[part], light].slice(-limits[part][1]);
    changed();
  }

  /** Selecting a light goes round from free to pushed to covered. */
  function cycle(light) {
    const parts = PARTS.filter((part) => limits[part][1]);
    set(light, parts[parts.findIndex((part) => move[part].includes(light)) + 1]);
  }

  function choices(part) {
    const [fewest, most] = limits[part];
    if (!most) return null;
    let count = fewest ? "count_between" : "count_up_to";
    if (fewest === most) count = "count_exactly";
    return html("div", { class: "row", role: "group", "aria-label": say(part) },
      html("span", { class: "name" }, say(part), " ", html("small", {}, `(${say(count, { fewest, most })})`)),
      lights.map((light, number) => {
        const isChosen = move[part].includes(light);
        const onclick = () => set(light, isChosen ? null : part);
        return html("button", { id: `${part}-${number}`, "aria-pressed": `${isChosen}`, onclick }, nameOf(light));
      }));
  }

  function menu(end) {
    const onchange = (event) => {
      announced[end] = event.target.value;
      changed();
    };
    return html("select", { id: `announce-${end}`, "aria-label": say(end ? "announce_verb" : "announce"), onchange },
      ["", ...lights].map((light) => html("option", { value: light, selected: light === announced[end] }, nameOf(light) || "?")));
  }

  /** Why the test cannot be run yet, if it cannot. */
  function obstacle() {
    if (role === "follower") {
      const isSame = PARTS.every((part) => sameLights(move[part], screen[part]));
      return isSame ? null : say("need_same", { move: moveInWords(screen) });
    }
    const lacking = PARTS.find((part) => move[part].length < limits[part][0]);
    if (lacking) return say(`need_${lacking}`);
    const hasSaid = announced.every(Boolean) && announced[0] !== announced[1];
    return screen.announces && !hasSaid ? say("need_announce") : null;
  }

  function draw(again) {
    const run = () => turn.act({ ...move, announced: screen.announces ? announced : null });
    show([
      header(screen),
      html("p", { class: "prompt" }, role === "follower" ? say("move_follower", { move: moveInWords(screen) }) : say("move_autonomous")),
      announcement(screen),
      board(lights, screen.answer ?? [], { ...move, class: "faint", onSelect: cycle }),
      screen.announces && html("div", { class: "row" }, say("announce"),
        html("span", { class: "row together", dir: directionOf("announce_verb") }, menu(0), say("announce_verb"), menu(1))),
      PARTS.map(choices),
      goButton(say("run"), run, disabledBy(obstacle())),
      reasonLine(obstacle()),
      rulesButton(screen, turn),
    ], again);
  }
  draw(false);
}

function reaches(arrows, from, to) {
  return from === to || arrows.some(([cause, effect]) => cause === from && reaches(arrows, effect, to));
}

/** Some arrows with one added, or removed if it was there. Gives null for a loop that is barred. */
function toggled(arrows, [cause, effect], acyclic) {
  const others = arrows.filter((arrow) => !sameArrows(arrow, [cause, effect]));
  if (others.length < arrows.length) return others;
  if (!acyclic) return [...arrows, [cause, effect]];
  // With no loops, an arrow that is drawn the other way turns round.
  const kept = arrows.filter((arrow) => !sameArrows(arrow, [effect, cause]));
  return reaches(kept, effect, cause) ? null : [...kept, [cause, effect]];
}

export function outcomeScreen(screen, turn) {
  const { lights, push, cover, lit, asks, candidates, last } = screen;
  // Among listed graphs there is no answer until one is picked.
  let answer = turn.draft.answer ?? screen.answer ?? (candidates ? null : []);
  let selected = null;
  let confirming = null; // The action that waits for the player to confirm an empty answer.
  const action = (stop) => ({ answer: asks ? answer : null, stop });
  const clock = screen.seconds !== null && countdown(screen.seconds, turn, () => turn.act(action(false)));
  const hint = html("p", { class: "prompt", "aria-live": "polite" });
  const prompt = candidates ? say("answer_pick") : say(last ? "answer_final" : "answer");

  function setAnswer(arrows) {
    answer = arrows;
    turn.keep({ answer });
    draw(prompt, true);
  }

  function select(light) {
    const cause = selected;
    confirming = null;
    selected = cause === null ? light : null;
    if (cause === null) return draw(say("answer_from", { cause: nameOf(light) }), true);
    const arrows = cause === light ? answer : toggled(answer, [cause, light], screen.acyclic);
    return arrows ? setAnswer(arrows) : draw(say("answer_loop"), true);
  }

  function candidate(arrows, number) {
    const words = arrowsInWords(arrows);
    const state = { "aria-label": words, "aria-pressed": `${sameArrows(arrows, answer)}` };
    return html("button", { id: `candidate-${number}`, ...state, onclick: () => setAnswer(arrows) },
      hasLongNames(lights) ? words : board(lights, arrows, { class: "small" }));
  }

  function confirm(pending) {
    confirming = pending;
    holdButtons(SECOND_TAP_SECONDS);
    draw(prompt, true);
    document.getElementById(pending ? "draw" : "go").focus();
  }

  function finish(stop) {
    const isEmptyFinal = (last || stop) && !candidates && !answer.length;
    if (isEmptyFinal) confirm(action(stop));
    else turn.act(action(stop));
  }

  function confirmation() {
    return html("div", { class: "told", role: "alert" },
      html("p", {}, say("empty_answer")),
      html("div", { class: "row" },
        goButton(say("empty_back"), () => confirm(null), { id: "draw" }),
        goButton(say("empty_confirm"), () => turn.act(confirming), { id: "confirm" })));
  }

  function buttons() {
    const obstacle = asks && !answer ? say("need_pick") : null;
    const mayStop = screen.role === "autonomous" && screen.trial >= screen.trials && !last;
    return [
      html("div", { class: "row" },
        goButton(say(last ? "finish_puzzle" : "next_trial"), () => finish(false), disabledBy(obstacle)),
        mayStop && goButton(say("finish_puzzle"), () => finish(true), { id: "stop", ...disabledBy(obstacle) })),
      reasonLine(obstacle),
    ];
  }

  function draw(message, again) {
    hint.textContent = message;
    const onSelect = asks && !candidates ? select : undefined;
    const result = say("outcome", { move: moveInWords(screen), lights: lightsInWords(lit) || say("nothing") });
    const top = header(screen);
    top.append(html("p", { class: "prompt" }, html("b", {}, result)));
    show([
      top,
      announcement(screen),
      board(lights, answer ?? [], { push, cover, lit, selected, onSelect }),
      clock,
      asks && hint,
      asks && candidates && html("div", { class: "candidates" }, candidates.map(candidate)),
      asks && answer && html("p", { class: "note" }, say("your_answer", { arrows: arrowsInWords(answer) })),
      !clock && (confirming ? confirmation() : buttons()),
      rulesButton(screen, turn),
    ], again);
  }
  draw(prompt, false);
}

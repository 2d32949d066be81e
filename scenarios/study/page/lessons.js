// The screens that teach the game, and check that it has been understood.

import { board } from "./board.js";
import { goButton } from "./buttons.js";
import { html, main, paragraphs, show } from "./dom.js";
import { filledIn, say } from "./texts.js";

export function instructionsScreen(screen, turn) {
  const [first, ...rest] = paragraphs(filledIn(screen.instructions));
  show([
    html("h1", {}, say("instructions_heading")),
    first,
    board(["X", "Y"], [["X", "Y"]], { class: "small", push: ["X"], lit: ["X", "Y"] }),
    rest,
    goButton(say("instructions_start"), () => turn.act()),
  ]);
}

export function practiceResultScreen(screen, turn) {
  show([
    html("h1", {}, say("practice_result_heading")),
    board(["X", "Y", "Z"], [["Y", "Z"]]),
    paragraphs(say("practice_result")),
    goButton(say("next"), () => turn.act()),
  ]);
}

export function checkScreen(screen, turn) {
  const onsubmit = (event) => {
    event.preventDefault();
    turn.act({ choices: [...new FormData(event.target).values()].map(Number) });
  };
  const onchange = ({ target }) => turn.keep({ [target.name]: Number(target.value) });
  const option = (name, text, value) =>
    html("label", {}, html("input", { type: "radio", name, value, required: true, checked: turn.draft[name] === value }), filledIn(text));
  const question = ([text, options], number) =>
    html("fieldset", {}, html("legend", {}, filledIn(text)), options.map((answer, value) => option(`question-${number}`, answer, value)));
  show([
    screen.again && html("p", { class: "told" }, say("check_again"), " ", say("check_attempts", { attempts: screen.attempts_left })),
    html("h1", {}, say("role_heading")),
    paragraphs(filledIn(screen.role)),
    html("details", { open: screen.again }, html("summary", {}, say("check_rules")), paragraphs(filledIn(screen.instructions))),
    html("h2", {}, say("check_heading")),
    html("form", { onsubmit, onchange }, screen.questions.map(question), goButton(say("check_submit"))),
  ]);
}

export function startScreen({ puzzle, puzzles }, turn) {
  show([
    html("h1", {}, say("puzzle", { puzzle, puzzles })),
    paragraphs(say("puzzle_intro")),
    goButton(say("puzzle_start"), () => turn.act()),
  ]);
}

/** The rules hide the puzzle and stop its time, so reading them costs and gains nobody a look. */
export function rulesButton(screen, turn) {
  function open() {
    const onclose = () => {
      dialog.remove();
      turn.stopwatch.cover(false);
    };
    const dialog = html("dialog", { onclose },
      html("h2", { tabindex: -1, autofocus: true }, say("instructions_heading")),
      paragraphs(filledIn(screen.rules)),
      html("footer", {}, html("button", { id: "close-rules", onclick: () => dialog.close() }, say("rules_close"))));
    main.append(dialog);
    dialog.showModal();
    turn.stopwatch.cover(true);
  }
  return html("button", { id: "rules", class: "plain", onclick: open }, say("check_rules"));
}

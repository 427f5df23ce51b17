// The open case: its question, and each model's answer with its traits.

const FEW_CHIPS = 4;

class Detail {
  #showsDifferences = true;
  #showsAllChips = false;

  constructor(run, box) {
    this.run = run;
    this.box = box;
  }

  show(view, aCase) {
    this.view = view;
    this.aCase = aCase;
    this.sides = sidesOf(this.run, view.pair);
    const followed = (this.followed = followedField(this.run, view));
    this.marked = followed?.name;
    this.samples = aCase && this.sides.map((side, at) => plainestSample(view, followed, side, at, aCase));
    this.#draw();
    this.box.scrollTop = 0;
  }

  #draw() {
    keepingFocus(() => fill(this.box, this.aCase && this.#parts()));
  }

  #parts() {
    const { run, aCase } = this;
    const look = {
      patterns: patternsOf(this.view.words),
      marked: this.marked,
      showsDifferences: this.#showsDifferences,
    };
    const answers = this.sides.map((side, at) => side.answers(aCase)[this.samples[at]]);
    // In a split, only the model that got the case has a side.
    const shown = [...this.sides.keys()].filter((at) => answers[at] || !run.isSplit);
    const [sides, own] = [this.sides, answers].map((all) => shown.map((at) => all[at]));
    const heads = shown.map((at) => this.#head(at, answers, look));
    return [
      this.#about(),
      foldedTurns(run, "System prompt and earlier turns", aCase.before, look),
      element("div", { className: "question", tabIndex: 0 }, markedText(aCase.question ?? "", look)),
      foldedTurns(run, "Tool calls and results since then", aCase.after, look),
      aCase.gold && element("div", { className: "gold" }, "Gold: ", markedText(aCase.gold, look)),
      element("div", { className: "pair heads" }, heads),
      own.some((answer) => answer?.steps) ? episodeRows(run, sides, own, look) : answerRow(sides, own, look),
    ];
  }

  #about() {
    const { run, aCase } = this;
    const distance = distanceOf(aCase, this.sides);
    const link = (topic) => {
      const href = linkOf(run, { ...viewOf(run, ""), pair: this.view.pair, topics: [topic.id] });
      return element("a", { href }, topic.title);
    };
    const toggle = (event) => {
      this.#showsDifferences = event.target.checked;
      this.#draw();
    };
    const box = { id: "differences", type: "checkbox", checked: this.#showsDifferences, onchange: toggle };
    return element(
      "div",
      { className: "about" },
      element("span", {}, `Case ${aCase.id}`),
      narrowestTopics(run, aCase).map(link),
      distance !== null && element("span", {}, `Distance ${distance.toFixed(3)}`),
      isPaired(run) && element("label", {}, element("input", box), " Highlight the words that differ"),
    );
  }

  #head(at, answers, look) {
    const side = this.sides[at];
    const samples = side.answers(this.aCase).map((_, n, all) => [`${n}`, `Answer ${n + 1} of ${all.length}`]);
    const pick = (number) => {
      this.samples[at] = Number(number);
      this.#draw();
    };
    const picker = { id: `sample-${at}`, ariaLabel: `Which answer of ${side.label}` };
    return element(
      "div",
      {},
      element("h3", {}, side.label),
      samples.length > 1 && choice(picker, samples, `${this.samples[at]}`, pick),
      answers[at] && element("div", { className: "chips" }, this.#foldedChips(at, answers)),
      ownPrompt(this.run, this.aCase, answers[at], look),
    );
  }

  /** The followed trait comes first, and then those in which the answers differ. */
  #foldedChips(at, answers) {
    const weight = (chip) => 2 * chip.classList.contains("followed") + chip.classList.contains("unlike");
    const chips = this.#chips(at, answers).filter(Boolean).sort((a, b) => weight(b) - weight(a));
    if (chips.length <= FEW_CHIPS + 1) return chips;
    const title = this.#showsAllChips ? "Fewer" : `${chips.length - FEW_CHIPS} more`;
    const toggle = button({ id: `more-${at}`, className: "chip" }, title, () => {
      this.#showsAllChips = !this.#showsAllChips;
      this.#draw();
    });
    return [this.#showsAllChips ? chips : chips.slice(0, FEW_CHIPS), toggle];
  }

  /** An answer's traits and columns. One that has a place in the text is a button that marks it. */
  #chips(at, answers) {
    return this.run.fields.map((field, number) => {
      const values = this.sides.map((side, n) => (answers[n] ? side.valueOf(field, answers[n]) : null));
      const [value, other = null] = [values[at], values[1 - at]];
      const isUnlike = other !== null && value !== other;
      const isHabit = field.kind === "flag" && field.title !== field.name;
      const isTelling = value || (!isHabit && isUnlike) || field === this.followed;
      if (value === null || value === this.aCase.id || !isTelling) return null;
      const title = isHabit && value ? field.title : `${field.title}: ${written(field, value)}`;
      const kinds = ["chip", isUnlike && field.kind !== "number" && "unlike", field === this.followed && "followed"];
      const className = kinds.filter(Boolean).join(" ");
      if (!answers[at].marks?.[field.name]) return element("span", { className }, title);
      const isMarked = field.name === this.marked;
      return button({ id: `chip-${at}-${number}`, className, ariaPressed: `${isMarked}` }, title, () => {
        this.marked = isMarked ? undefined : field.name;
        this.#draw();
      });
    });
  }
}

/** The turns that a model was given, and that the case's own prompt lacks. */
function ownPrompt(run, aCase, answer, look) {
  const usual = [...(aCase.before ?? []), ...(aCase.after ?? [])];
  const own = answer?.prompt?.filter((at) => !usual.includes(at) && run.turns[at][1] !== aCase.question);
  const isOneMessage = own?.length === 1 && run.turns[own[0]][0] === "user";
  return isOneMessage ? turnBoxes(run, own, look) : foldedTurns(run, "Its own prompt", own, look);
}

function answerRow(sides, answers, look) {
  const texts = comparedTexts(
    answers.map((answer) => answer && { text: answer.text, marks: answer.marks?.[look.marked] }),
    look,
  );
  const boxes = answers.map((answer, at) => [
    texts[at],
    remark(answer ? (answer.remark ?? (!answer.text && "The answer is blank.")) : "It has no answer."),
  ]);
  return sideBoxes(sides, boxes);
}

/** Of a side's answers to a case, the first of those that show best why the view lists it. */
function plainestSample(view, field, side, at, aCase) {
  if (!field) return 0;
  const relation = view.filters.find((filter) => filter.name === field.name)?.relation ?? view.sort.order;
  const towards = { rose: [-1, 1], rise: [-1, 1], fell: [1, -1], drop: [1, -1] }[relation] ?? [1, 1];
  const scores = side.answers(aCase).map((answer) => {
    const value = side.valueOf(field, answer);
    return value === null ? -Infinity : towards[at] * value;
  });
  return Math.max(0, scores.indexOf(Math.max(...scores)));
}

function written(field, value) {
  if (value === null) return "none";
  if (field.kind === "text") return value.length > 120 ? `${value.slice(0, 120)}…` : value;
  return field.kind === "number" || field.title === field.name ? figure(value) : value ? "yes" : "no";
}

// What this browser keeps of one game: its key, the work on its present screen, and its newest tab.

export function randomToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

const THIS_TAB = randomToken();
const unstored = new Map(); // If storage is switched off, a game lasts as long as this page.

export class Memory {
  /** `storage` is "localStorage" or "sessionStorage". */
  constructor(storage, name) {
    this.storage = storage;
    this.name = name;
    this.key = this.#read(name) ?? randomToken();
  }

  /** Keep the key, which alone lets this browser go on, and make this the game's only live tab. */
  claim() {
    this.#write(this.name, this.key);
    this.#write(`${this.name} tab`, THIS_TAB);
  }

  get isInAnotherTab() {
    return (this.#read(`${this.name} tab`) ?? THIS_TAB) !== THIS_TAB;
  }

  get work() {
    return JSON.parse(this.#read(`${this.name} work`) ?? "null");
  }

  set work(work) {
    if (!this.isInAnotherTab) this.#write(`${this.name} work`, JSON.stringify(work));
  }

  #read(name) {
    return unstored.has(name) ? unstored.get(name) : this.#tryStorage((storage) => storage.getItem(name), () => null);
  }

  #write(name, value) {
    this.#tryStorage((storage) => storage.setItem(name, value), () => unstored.set(name, value));
  }

  #tryStorage(use, otherwise) {
    try {
      return use(window[this.storage]);
    } catch {
      return otherwise();
    }
  }
}

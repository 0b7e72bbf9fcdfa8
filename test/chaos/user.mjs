import { setTimeout } from "node:timers/promises";
import { until } from "../support/sandbox.js";

/** A person who commits and switches branch in the checkout while tasks land. */
export class User {
  #box;
  #random;
  #branch = "main";
  #turns = 0;
  #commits = [];
  #done = Promise.resolve();

  constructor(box, random) {
    this.#box = box;
    this.#random = random;
  }

  /** Soon commits a file, switches branch, or does nothing. */
  maybeAct() {
    const [choice, waitMs, turn] = [this.#random(), this.#random() * 800, ++this.#turns];
    if (choice > 0.7) return;
    this.#done = this.#done
      .then(() => setTimeout(waitMs))
      .then(() => (choice < 0.35 ? this.#commit(`user-${turn}`) : this.#switchBranch(`side-${turn}`)));
    // Prevents an unhandled rejection. `finish` throws the error.
    this.#done.catch(() => {});
  }

  /** Goes back to main, and resolves to all the commits that were made. */
  async finish() {
    await this.#done;
    await this.#git("switch", "-q", "main");
    return this.#commits;
  }

  async #commit(file) {
    this.#box.write(file, `${file}\n`);
    await this.#git("add", file);
    await this.#git("commit", "-q", "-m", file, "--", file);
    this.#commits.push({ branch: this.#branch, file });
  }

  async #switchBranch(side) {
    await this.#git("switch", "-q", ...(this.#branch === "main" ? ["-C", side] : ["main"]));
    this.#branch = this.#branch === "main" ? side : "main";
  }

  /** git refuses while a landing holds the index or moves the branch, and the person tries again. */
  #git(...args) {
    return until(() => this.#box.exec("git", args, { reject: true }), `the user's git ${args.join(" ")}`);
  }
}

// Lists are polled, since other processes write to the same store.

import type { ReactiveController, ReactiveControllerHost } from "lit";
import { messageOf } from "./api.ts";

const PAUSE = 700;

/** Keeps `value` fresh while its host shows, and asks at once when what `key` gives has changed. */
export class Poll<T> implements ReactiveController {
  value: T | undefined;
  error = "";
  #key: string | undefined;
  #round = 0;
  #timer: number | undefined;

  constructor(
    private readonly host: ReactiveControllerHost,
    private readonly ask: (known: T | undefined) => Promise<T>,
    private readonly key: () => string = () => "",
  ) {
    host.addController(this);
  }

  hostUpdate(): void {
    if (this.#key !== this.key()) void this.refresh();
  }

  hostDisconnected(): void {
    this.#round++;
    this.#key = undefined;
    clearTimeout(this.#timer);
  }

  async refresh(): Promise<void> {
    const round = ++this.#round;
    const isDue = !document.hidden || this.#key !== this.key();
    this.#key = this.key();
    clearTimeout(this.#timer);
    if (isDue) {
      const outcome = await this.ask(this.value).then(
        (value) => ({ value, error: "" }),
        (error) => ({ value: this.value, error: messageOf(error) }),
      );
      if (round !== this.#round) return;
      if (outcome.value !== this.value || outcome.error !== this.error) this.host.requestUpdate();
      Object.assign(this, outcome);
    }
    this.#timer = setTimeout(() => this.refresh(), PAUSE);
  }
}

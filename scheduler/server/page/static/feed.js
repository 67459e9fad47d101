// Asks the server for one view, again and again while the page is seen.

const POLL_MS = 1000;
const PATIENCE_MS = 60_000;

export class Feed {
  #url;
  #show;
  #fail;
  #tag = "";
  #asking = null;

  /** `url` gives null while there is nothing to ask. `show` is called when the answer changes. */
  constructor(url, show, fail = () => {}) {
    [this.#url, this.#show, this.#fail] = [url, show, fail];
    setInterval(() => this.#poll(), POLL_MS);
    document.addEventListener("visibilitychange", () => this.#poll());
    queueMicrotask(() => this.#ask());
  }

  /** The question has changed. */
  restart() {
    this.#asking?.abort();
    this.#tag = "";
    this.#ask();
  }

  #poll() {
    if (!this.#asking && !document.hidden) this.#ask();
  }

  async #ask() {
    const url = this.#url();
    const asking = (this.#asking = url && new AbortController());
    if (!asking) return;
    const timer = setTimeout(() => asking.abort(), PATIENCE_MS);
    let answer, tag, failure;
    try {
      const headers = this.#tag ? { "If-None-Match": this.#tag } : {};
      const reply = await fetch(url, { headers, signal: asking.signal, cache: "no-store" });
      const body = await reply.text();
      tag = reply.headers.get("ETag");
      if (reply.ok) answer = JSON.parse(body);
      else if (reply.status !== 304) failure = JSON.parse(body).Error;
    } catch {
      failure = "berth ui does not answer";
    }
    clearTimeout(timer);
    if (this.#asking !== asking) return;
    this.#asking = null;
    this.#tag = failure ? "" : tag;
    if (failure) this.#fail(failure);
    else if (answer) this.#show(answer);
  }
}

export const route = (name, query = {}) => `/internal/${name}?${new URLSearchParams(query)}`;

import { Account } from "./account.js";
import { Api } from "./api.js";
import { Board } from "./board.js";
import { OutcryError } from "./errors.js";
import { Link } from "./link.js";
import { Listeners } from "./listeners.js";
import { readOptions } from "./options.js";
import { StreamToken } from "./stream-token.js";
import { Timekeeper } from "./timekeeper.js";
import { doubtBetween, onWake } from "./wake.js";

/** @import { Reading } from "./wake.js" */
/** @import { AuctionState, Message, Options, State, Status } from "./types.js" */

const STEP_EVERY_MS = 1000;

/** A change of ids takes two messages, and the gateway allows twenty a second. */
const SETTLE_EVERY_MS = 150;

/** Joins the client's parts and drives them from one timer, which runs only while something is listened to. */
export class Session {
  board = new Board();
  /** @type {Status} */
  status = "connecting";
  /** @type {Listeners<Status>} */
  statusListeners = new Listeners();
  /** @type {Listeners<OutcryError>} */
  errorListeners = new Listeners();
  #token;
  #hasApi;
  #closed = false;
  #settleAt = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #isStepDue = false;
  /** @type {{ reading: Reading, stop: AbortController } | undefined} */
  #running;

  /** @param {Options} options */
  constructor(options) {
    const { gatewayUrl, apiUrl, getToken, transports, WebSocket } = readOptions(options);
    this.time = new Timekeeper(gatewayUrl);
    this.api = new Api(apiUrl, getToken, this.time);
    this.#hasApi = apiUrl !== undefined;
    const auction = (/** @type {string} */ id) => /** @type {AuctionState} */ (this.board.get({ type: "auction", id }));
    this.account = new Account(this.api, auction, (error) => this.#report(error));
    this.#token = new StreamToken(getToken, (error) => (error ? this.#report(error) : this.stepSoon()));
    this.link = new Link(
      transports,
      { url: gatewayUrl, time: this.time, WebSocket, items: () => this.board.items, token: () => this.#token.value },
      { message: (message) => this.#receive(message), ended: () => this.stepSoon() },
    );
  }

  /** @param {State} state From the gateway or from an answer of the API. */
  offer(state) {
    this.board.offer(state, this.time.now());
    if (state.type === "auction") this.account.offerAuction(state);
  }

  stepSoon() {
    if (this.#isStepDue) return;
    this.#isStepDue = true;
    // Not a timer, which a hidden tab may put off for a minute.
    queueMicrotask(() => this.#step());
  }

  close() {
    this.#closed = true;
    this.#rest();
  }

  #step() {
    const now = performance.now();
    this.#isStepDue = false;
    clearTimeout(this.#timer);
    if (!this.board.isSettled && now >= this.#settleAt) {
      this.board.settle();
      this.#settleAt = now + SETTLE_EVERY_MS;
    }
    const isIdle = this.board.isSettled && this.board.items.length === 0 && !this.account.isWanted;
    if (isIdle || this.#closed) return this.#rest();

    this.#noticeWaking({ monotonic: now, wall: Date.now() });
    this.#token.step(now);
    const linkAt = this.link.step(now);
    this.#setStatus(this.link.status(now));
    const { value: token, isRefused } = this.#token;
    if (this.#hasApi && (token || isRefused)) this.account.step(now, isRefused || this.link.transport === "poll");
    const serverNow = this.time.now();
    const changeInMs = this.board.tick(serverNow) - serverNow;
    const settleAt = this.board.isSettled ? Infinity : this.#settleAt;
    if (this.#closed) return;
    this.#timer = setTimeout(() => this.stepSoon(), Math.min(STEP_EVERY_MS, linkAt - now, settleAt - now, changeInMs));
  }

  #rest() {
    clearTimeout(this.#timer);
    this.#running?.stop.abort();
    this.#running = undefined;
    this.link.stop();
    this.#setStatus(this.#closed ? "stale" : "connecting");
  }

  /** @param {Reading} reading */
  #noticeWaking(reading) {
    if (!this.#running) {
      this.#running = { reading, stop: new AbortController() };
      onWake((doubt) => {
        this.link.probe(doubt);
        this.stepSoon();
      }, this.#running.stop.signal);
    }
    const doubt = doubtBetween(this.#running.reading, reading);
    this.#running.reading = reading;
    if (doubt) this.link.probe(doubt);
  }

  /** @param {Status} status */
  #setStatus(status) {
    if (status === this.status) return;
    if (status === "live" || status === "polling") this.account.noteGap();
    this.status = status;
    this.statusListeners.emit(status);
  }

  /** @param {Message} message */
  #receive(message) {
    switch (message.type) {
      case "auction":
      case "sale":
        this.offer(message);
        break;
      case "standing":
        this.account.offerStanding(message);
        break;
      case "order":
        this.account.offerOrderChange(message);
        break;
      case "authenticated":
        this.#token.accepted(Date.parse(message.expires_at), this.time.now(), performance.now());
        this.account.noteGap();
        break;
      case "error":
        if (message.code === "invalid_token" || message.code === "token_expired")
          this.#token.refused(performance.now());
        this.#report(new OutcryError(message.code, message.detail, { id: message.id }));
    }
    this.stepSoon();
  }

  /** @param {unknown} cause Anything but an `OutcryError` came from `getToken`. */
  #report(cause) {
    const isOurs = cause instanceof OutcryError;
    this.errorListeners.emit(isOurs ? cause : new OutcryError("unauthenticated", "getToken failed", { cause }));
  }
}

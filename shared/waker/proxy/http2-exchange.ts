import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  constants,
  type Http2Stream,
  type OutgoingHttpHeaders,
  type ServerHttp2Stream,
} from "node:http2";
import type { Destination, Reply, RequestHead } from "../exchange.ts";
import type { Attempt } from "./attempt.ts";
import { BaseExchange } from "./base-exchange.ts";
import { buffered, pump, RequestBody } from "./body.ts";
import { headerOf, pairsOf, type RawHeaders, requestHead } from "./headers.ts";
import { type Ending, watchEnding, withHeaders } from "./http2-message.ts";
import type { Http2Pool } from "./http2-pool.ts";
import { ignore } from "./sockets.ts";

const { NGHTTP2_CANCEL, NGHTTP2_FLAG_END_STREAM, NGHTTP2_INTERNAL_ERROR, NGHTTP2_REFUSED_STREAM } = constants;
const NOT_IN_REPLY = ["connection", "keep-alive", "transfer-encoding", "content-length"];
/** Node leaves out Date only if told, by an option that its types lack. */
const NO_DATE = { sendDate: false };
/** An endless run of them must not fill the memory. */
const MAX_INTERIM_ANSWERS = 1000;

/** Node ends a stream before it resets it. One that waits for trailers sends no END_STREAM then, so all do. */
function passTrailers(from: Ending, to: Http2Stream, then: () => void = ignore): void {
  to.once("wantTrailers", () => {
    try {
      withHeaders(from.trailers, (trailers) => to.sendTrailers(trailers));
      then();
    } catch {
      to.close(NGHTTP2_INTERNAL_ERROR);
    }
  });
}

export class Http2Exchange extends BaseExchange {
  declare readonly head: RequestHead;
  readonly #stream: ServerHttp2Stream;
  readonly #raw: RawHeaders;
  readonly #ending: Ending;
  readonly #pool: Http2Pool;
  #resetCode: number = NGHTTP2_INTERNAL_ERROR;
  #interimAnswers = 0;
  #answerSent = false;

  constructor(stream: ServerHttp2Stream, raw: RawHeaders, pool: Http2Pool) {
    const head = requestHead(
      headerOf(raw, ":method") ?? "",
      headerOf(raw, ":path") ?? "",
      !stream.endAfterHeaders,
      raw,
    );
    super(head, head.hasBody ? new RequestBody(stream) : undefined);
    this.#stream = stream;
    this.#raw = raw;
    this.#ending = watchEnding(stream, () => {
      // Otherwise the application has yet to read the rest of the body.
      if (!this.#answerSent || !this.#ending.complete) stream.destroy();
    });
    this.#pool = pool;
    stream.on("close", () => {
      if (!this.#answerSent) this.clientLeft();
      else if (this.#ending.complete) this.attempt?.complete();
      else this.attempt?.abandon();
    });
  }

  protected send(to: Destination, attempt: Attempt): void {
    this.#pool
      .use(to, (session) => (attempt.over ? undefined : this.#sendOn(session, attempt)))
      .catch((error: unknown) => attempt.fail(error));
  }

  protected sendReply({ status, headers, body }: Reply): void {
    const stream = this.#stream;
    if (stream.closed || stream.destroyed) return;
    const allowed = Object.entries(headers).filter(([name]) => !NOT_IN_REPLY.includes(name.toLowerCase()));
    // Without a body it is one HEADERS frame, which gRPC calls trailers-only.
    stream.respond({ ...Object.fromEntries(allowed), ":status": status }, { ...NO_DATE, endStream: body === "" });
    if (!stream.writableEnded) stream.end(body);
    // Node itself resets a stream that nobody has read.
    if (stream.readableFlowing !== null) this.body?.discard();
  }

  /** Never with NO_ERROR: with bytes unwritten, that and a later `destroy` send Node into an endless loop. */
  protected resetClient(): void {
    this.#stream.close(this.#resetCode);
  }

  #requestHeaders(session: ClientHttp2Session, attempt: Attempt): RawHeaders {
    const [name, value] = attempt.options.addHeader ?? [];
    const raw = name === undefined ? this.#raw : [...this.#raw, name.toLowerCase(), value ?? ""];
    if (session.encrypted === this.#stream.session?.encrypted) return raw;
    // Some servers refuse a scheme that contradicts the connection.
    const scheme = session.encrypted ? "https" : "http";
    return pairsOf(raw).flatMap((pair) => (pair[0] === ":scheme" ? [":scheme", scheme] : pair));
  }

  #sendOn(session: ClientHttp2Session, attempt: Attempt): ClientHttp2Stream {
    const { hasBody } = this.head;
    const upstream = withHeaders(this.#requestHeaders(session, attempt), (headers) =>
      session.request(headers, { endStream: !hasBody, waitForTrailers: hasBody }),
    );
    attempt.sent(() => upstream.close(this.#stream.rstCode || NGHTTP2_CANCEL));
    const answer = watchEnding(upstream);
    let cause: unknown;
    const closed = (): void => {
      if (attempt.over || (attempt.stage === "answering" && answer.complete) || this.#answerSent) return;
      cause ??= new Error("the stream closed before its answer was complete");
      // Node reports a lost connection as CANCEL, which is not what the application said.
      const code = session.destroyed ? 0 : upstream.rstCode;
      if (code) this.#resetCode = code;
      if (upstream.rstCode === NGHTTP2_REFUSED_STREAM && attempt.stage === "sent") attempt.refused(cause);
      else if (code) this.breakOff();
      else this.upstreamFailed(attempt, cause);
    };
    upstream.on("error", (error) => {
      cause = error;
    });
    upstream.on("close", closed);
    // With a part of the upload unwritten, it would never close by itself.
    upstream.on("end", () => upstream.closed && upstream.destroy());
    upstream.on("aborted", () => attempt.over || this.body?.stop());
    upstream.on("headers", (_headers: unknown, _flags: number, raw?: RawHeaders) => {
      if (attempt.over || this.head.method === "HEAD" || ++this.#interimAnswers > MAX_INTERIM_ANSWERS) return;
      this.#respond(attempt, raw ?? [], (headers) => this.#stream.additionalHeaders(headers));
    });
    upstream.on("response", (_headers: unknown, flags: number, raw?: RawHeaders) =>
      this.#passAnswer(upstream, answer, raw ?? [], (flags & NGHTTP2_FLAG_END_STREAM) !== 0, attempt),
    );
    if (this.body) {
      passTrailers(this.#ending, upstream);
      this.body.sendTo(upstream, () => this.#ending.complete && upstream.end());
    }
    return upstream;
  }

  #passAnswer(
    upstream: ClientHttp2Stream,
    answer: Ending,
    raw: RawHeaders,
    endStream: boolean,
    attempt: Attempt,
  ): void {
    const stream = this.#stream;
    const status = Number(headerOf(raw, ":status"));
    if (!(status >= 200 && status < 600)) attempt.fail(new Error("the answer is malformed"));
    if (!attempt.accepts(status, raw)) return;
    // Node ends these with their head, whatever it is told.
    const headOnly = endStream || this.head.method === "HEAD" || status === 204 || status === 205 || status === 304;
    const options = { ...NO_DATE, endStream: headOnly, waitForTrailers: !headOnly };
    this.#respond(attempt, raw, (headers) => stream.respond(headers, options));
    if (attempt.over) return;
    if (headOnly) {
      upstream.resume();
      this.#answered(upstream);
      return;
    }
    passTrailers(answer, stream, () => this.#answered(upstream));
    const stopPump = pump(upstream, stream);
    const finish = (): void => {
      if (!answer.complete || attempt.over || stream.writableEnded) return;
      stopPump();
      // The application may close its connection while a slow client has yet to take the last bytes.
      for (const chunk of buffered(upstream)) stream.write(chunk);
      stream.end();
    };
    upstream.on("end", finish).on("close", finish);
  }

  #respond(attempt: Attempt, raw: RawHeaders, send: (headers: OutgoingHttpHeaders) => void): void {
    try {
      withHeaders(raw, send);
    } catch (error) {
      this.upstreamFailed(attempt, error);
    }
  }

  /** The upload goes on for as long as the application takes it. Then the client is told to stop, as the waker was. */
  #answered(upstream: ClientHttp2Stream): void {
    this.#answerSent = true;
    if (!this.body) {
      this.#stream.resume();
      return;
    }
    const stopUpload = (): void => {
      this.body?.discard();
      upstream.destroy();
      // Node sends trailers in an immediate of its own, which must come first.
      if (!this.#ending.complete) setImmediate(() => this.#stream.close());
    };
    if (upstream.closed) stopUpload();
    else upstream.once("aborted", () => process.nextTick(stopUpload)).once("close", stopUpload);
  }
}

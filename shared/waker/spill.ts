import type { Origin, Route } from "../api/route.ts";
import { MINUTE, SECOND } from "../api/time.ts";
import type { WakerContext } from "./context.ts";
import { isIdempotent } from "./deadline.ts";
import type { Delivery, Destination, ForwardOptions, RequestHead } from "./exchange.ts";

/** Marks a request that has left one spoke. A waker never spills it again, so it cannot loop. */
export const SPILLED_HEADER = "x-ebb-spilled-from";

const AVOID_FAILED_MS = 30 * SECOND;

export function originDestination({ origin, host }: Origin): Destination {
  const url = new URL(origin);
  return { host: url.hostname, port: Number(url.port || 443), tls: { serverName: host ?? url.hostname } };
}

/** The covering load balancer itself, not the application, says that it has nothing to serve with. */
function isGatewayFailure(status: number, header: RequestHead["header"]): boolean {
  return (status === 502 || status === 503) && (header("server")?.startsWith("awselb") ?? false);
}

/** Whether the request may be sent again, after this try. */
export function mayRetry(delivery: Delivery, head: RequestHead | undefined): boolean {
  return delivery.kind === "notSent" || (delivery.kind === "broken" && delivery.resendable && isIdempotent(head));
}

/** Sends one target group's requests to the spokes that cover for it. */
export class Spiller {
  readonly #context: WakerContext;
  readonly #onFailure: () => void;
  readonly #failedAt = new Map<string, number>();
  readonly #destinations = new WeakMap<Origin, Destination>();
  #rate = { since: Number.NEGATIVE_INFINITY, count: 0 };

  constructor(context: WakerContext, onFailure: () => void) {
    this.#context = context;
    this.#onFailure = onFailure;
  }

  /** Counts the request. True when this task alone has seen more in a minute than should be spilled. */
  isSurge(route: Route): boolean {
    const now = this.#context.clock.now();
    if (now >= this.#rate.since + MINUTE) this.#rate = { since: now, count: 0 };
    return ++this.#rate.count > route.surgePerMinute;
  }

  /** Undefined when no cover took the request, and it may still be served here. */
  async send(
    route: Route,
    head: RequestHead,
    forward: (to: Destination, options: ForwardOptions) => Promise<Delivery>,
  ): Promise<Delivery | undefined> {
    const { spoke } = this.#context;
    for (const cover of this.#inOrder(route.spill)) {
      let refusal: string | undefined;
      const declines: ForwardOptions["declines"] = (status, header) => {
        if (isGatewayFailure(status, header)) refusal = `its load balancer answered ${status}`;
        // An application can relay another load balancer's error, so even that does not prove that it saw nothing.
        return refusal !== undefined && isIdempotent(head);
      };
      const to = this.#destinations.get(cover) ?? originDestination(cover);
      this.#destinations.set(cover, to);
      const delivery = await forward(to, { addHeader: [SPILLED_HEADER, spoke], declines });
      const error = refusal ?? (delivery.kind === "done" ? undefined : delivery.error);
      if (error) this.#failed(route, cover, error);
      if (!mayRetry(delivery, head)) return delivery;
    }
    return undefined;
  }

  /** Those that have failed lately come last. */
  #inOrder(covers: Route["spill"]): Route["spill"] {
    const failedAt = this.#failedAt;
    if (failedAt.size === 0) return covers;
    for (const [origin, at] of failedAt) if (this.#context.clock.now() >= at + AVOID_FAILED_MS) failedAt.delete(origin);
    return covers.toSorted((one, other) => Number(failedAt.has(one.origin)) - Number(failedAt.has(other.origin)));
  }

  #failed({ claim }: Route, cover: Route["spill"][number], error: string): void {
    const { clock, telemetry } = this.#context;
    // A line for each request of a flood would cost more than the flood.
    if (clock.now() >= (this.#failedAt.get(cover.origin) ?? -Infinity) + SECOND) {
      telemetry.warn("A request could not be spilled.", { claim, cover: cover.spoke, error });
      this.#failedAt.set(cover.origin, clock.now());
    }
    telemetry.count("SpillsFailed");
    this.#onFailure();
  }
}

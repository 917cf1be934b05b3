import { SECOND, type VirtualClock } from "./clock.ts";

export function awsError(name: string, message: string): Error {
  return Object.assign(new Error(message), { name });
}

export type Reply<Output> = Omit<Output, "$metadata">;

/** An API's operations by name, each taking the SDK's own input type. */
export type Operations = Record<string, (input: never, caller: string) => unknown>;

export interface Call {
  caller: string;
  account: string;
  region: string;
  api: string;
  operation: string;
  input: unknown;
}

/** Stands between a caller and the cloud, to fail, delay or alter a call. */
export type Interceptor = (call: Call, proceed: () => unknown) => unknown;

/** Refuses more than an API takes in one call. */
export function atMost<Item>(limit: number, items: Item[] | undefined, what: string): Item[] {
  if (items && items.length > limit) throw awsError("ValidationError", `At most ${limit} ${what} are allowed.`);
  return items ?? [];
}

export function page<Item>(items: Item[], token: string | undefined, size: number): [Item[], string | undefined] {
  const end = Number(token ?? 0) + size;
  return [items.slice(end - size, end), end < items.length ? String(end) : undefined];
}

type Limit = readonly [bucket: string, burst: number, perSecond: number];

/** AWS's published limits for one account in one region. */
function limitsOf(api: string, operation: string): Limit[] {
  const reads = /^(Describe|List|Get)/.test(operation);
  if (api === "elb")
    return reads
      ? [["elb", 40, 10]]
      : [
          ["elb", 40, 10],
          ["elb writes", 20, 3],
        ];
  // IAM's is not published.
  if (api === "iam") return [["iam", 20, 10]];
  if (api === "route53") return [["route53", 5, 5]];
  if (api === "ssm") return reads ? [["parameter reads", 40, 40]] : [[operation, 3, 3]];
  if (operation === "UpdateService") return [["service writes", 50, 5]];
  if (operation === "DescribeServices" || operation === "ListServices") return [["service reads", 100, 20]];
  if (operation === "DescribeCapacityProviders") return [["provider reads", 50, 20]];
  if (api === "ecs" && reads) return [["task reads", 100, 20]];
  if (operation === "GetMetricData") return [["metric reads", 50, 50]];
  if (operation === "PutMetricAlarm" || operation === "DeleteAlarms") return [[operation, 3, 3]];
  return operation === "DescribeAlarms" ? [["alarm reads", 9, 9]] : [];
}

export class Throttle {
  readonly #clock: VirtualClock;
  readonly #buckets = new Map<string, { tokens: number; at: number }>();

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  admits(api: string, operation: string): boolean {
    const limits = limitsOf(api, operation);
    const now = this.#clock.now();
    return limits.every(([name, burst, perSecond]) => {
      const last = this.#buckets.get(name) ?? { tokens: burst, at: now };
      const tokens = Math.min(burst, last.tokens + ((now - last.at) * perSecond) / SECOND);
      this.#buckets.set(name, { tokens: tokens >= 1 ? tokens - 1 : tokens, at: now });
      return tokens >= 1;
    });
  }
}

import type { GetFunctionConfigurationCommandInput, InvokeCommandInput } from "@aws-sdk/client-lambda";
import type { Context } from "aws-lambda";
import { awsError, type Operations } from "./api.ts";
import { HOUR, MINUTE } from "./clock.ts";
import type { Place } from "./place.ts";

const INACTIVE_AFTER_MS = 14 * 24 * HOUR;

type Code<Event, Result> = (event: Event, context: Context) => Promise<Result>;

interface FunctionSettings<Event, Result> {
  name: string;
  /** Starts a new execution environment, with its own memory. */
  load: () => Code<Event, Result>;
  concurrency?: number;
  inVpc?: boolean;
}

export class LambdaFunction<Event, Result> {
  readonly arn: string;
  /** What the code threw. Lambda logs these and carries on. */
  readonly errors: unknown[] = [];
  invocations = 0;
  peakConcurrency = 0;
  readonly #place: Place;
  readonly #settings: FunctionSettings<Event, Result>;
  readonly #idle: Code<Event, Result>[] = [];
  #running = 0;
  #invokedAt: number;

  constructor(place: Place, settings: FunctionSettings<Event, Result>) {
    this.#place = place;
    this.#settings = settings;
    this.arn = place.arn("lambda", `function:${settings.name}`);
    this.#invokedAt = place.clock.now();
  }

  get inactive(): boolean {
    return Boolean(this.#settings.inVpc) && this.#place.clock.now() - this.#invokedAt > INACTIVE_AFTER_MS;
  }

  /** An asynchronous invocation, as EventBridge makes. Lambda tries one that fails twice more. */
  invokeLater(event: Event, retryMs: readonly number[] = [MINUTE, 2 * MINUTE]): void {
    const { clock } = this.#place;
    const [wait, ...rest] = retryMs;
    const retry = (): void => void (wait && clock.after(wait, () => this.invokeLater(event, rest)));
    clock.spawn(this.invoke(event).catch(retry));
  }

  async invoke(event: Event): Promise<Result> {
    const { name, load, concurrency = Number.POSITIVE_INFINITY } = this.#settings;
    const { inactive } = this;
    this.#invokedAt = this.#place.clock.now();
    if (inactive) throw awsError("ResourceNotReadyException", "The function is inactive.");
    if (this.#running >= concurrency) throw awsError("TooManyRequestsException", "Rate Exceeded.");

    const code = this.#idle.pop() ?? load();
    const context = { functionName: name, invokedFunctionArn: this.arn, awsRequestId: this.#place.newId(32) };
    this.invocations++;
    this.peakConcurrency = Math.max(this.peakConcurrency, ++this.#running);
    try {
      return await code(event, context as Context);
    } catch (error) {
      this.errors.push(error);
      throw error;
    } finally {
      this.#running--;
      this.#idle.push(code);
    }
  }
}

export type AnyFunction = Pick<LambdaFunction<never, unknown>, "arn" | "invoke" | "inactive">;

export function lambdaApi(functions: ReadonlyMap<string, AnyFunction>): Operations {
  const named = ({ FunctionName = "" }: { FunctionName?: string }): AnyFunction => {
    const target = functions.get(FunctionName);
    if (!target) throw awsError("ResourceNotFoundException", `Function not found: ${FunctionName}`);
    return target;
  };
  return {
    GetFunctionConfiguration: (input: GetFunctionConfigurationCommandInput) => ({
      State: named(input).inactive ? "Inactive" : "Active",
    }),

    async Invoke(
      input: InvokeCommandInput,
    ): Promise<{ StatusCode: number; Payload: Uint8Array; FunctionError?: string }> {
      const result = await named(input).invoke(JSON.parse(String(input.Payload)) as never);
      return { StatusCode: 200, Payload: Buffer.from(JSON.stringify(result)) };
    },
  };
}

import { durationBetween } from "../../shared/api/duration.ts";
import { InputError, printable } from "../../shared/input/input-error.ts";
import type { LocalServer } from "../../sim/live/task-ports.ts";
import type { WorkloadOptions } from "../../sim/world.ts";
import type { UpOptions } from "../commands/try.ts";
import { findLocalServer } from "./app-url.ts";

// A request with a body is held for half of it, which outlasts a simulated wake.
const IDLE_TIMEOUTS = { fargate: "2m", ec2: "6m" };

/** What the flags say of the simulated services, and of the server that answers for their tasks. */
export async function serviceOptions(
  options: UpOptions,
): Promise<{ services: WorkloadOptions; app: LocalServer | undefined }> {
  const { capacity, protocol = options.app?.startsWith("tcp:") ? "tcp" : "http1" } = options;
  if (protocol === "grpc" && options.app === undefined)
    throw new InputError("--protocol: the built-in application does not speak gRPC. Give your server with --app.");
  if (protocol !== "tcp" && options.app?.startsWith("tcp:"))
    throw new InputError(`--app: a server that speaks ${protocol} needs an http:// or https:// URL.`);
  if (protocol === "tcp" && options.idleTimeout !== undefined)
    throw new InputError("--idle-timeout: the simulated Network Load Balancer's is always 350s. Leave it out.");
  const idleTimeout = durationBetween("1s", "4000s").safeParse(options.idleTimeout ?? IDLE_TIMEOUTS[capacity]);
  if (!idleTimeout.success) throw new InputError(printable(`--idle-timeout: ${idleTimeout.error.issues[0]?.message}`));
  return {
    services:
      protocol === "tcp" ? { capacity, loadBalancer: "nlb" } : { capacity, protocol, idleTimeout: idleTimeout.data },
    app: options.app === undefined ? undefined : await findLocalServer(options.app),
  };
}

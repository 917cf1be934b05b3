import { systemClock } from "../api/time.ts";
import { Cache } from "./cache.ts";

interface Sender {
  send(command: { input: unknown }): Promise<unknown>;
}

/** The same client, for one run of a command: it makes each distinct call only once. */
export function keepingReplies<Client extends Record<"send", unknown>>(client: Client): Client {
  const replies = new Cache<unknown>(systemClock, Number.POSITIVE_INFINITY);
  const send: Sender["send"] = (command) =>
    replies.get([command.constructor.name, command.input], () => (client as Sender).send(command));
  return { send } as Client;
}

// The waker's `Network` on real sockets.

import { describeError } from "../../api/errors.ts";
import type { Protocol } from "../../api/route.ts";
import type { Handlers, Network } from "../exchange.ts";
import { Connector } from "./connector.ts";
import { listen, type SocketListener, type SocketNetworkOptions } from "./listener.ts";

export { selfSignedCertificate } from "./certificate.ts";
export type { SocketListener, SocketNetworkOptions };

export interface SocketNetwork extends Network {
  listen(port: number, protocol: Protocol, handlers: Handlers): Promise<SocketListener>;
}

export function socketNetwork(options: SocketNetworkOptions): SocketNetwork {
  const connector = new Connector(options);
  return {
    listen: (port, protocol, handlers) => listen(port, protocol, handlers, options),
    tryConnecting: (to) => connector.connect(to).then((socket) => void socket.destroy(), describeError),
  };
}

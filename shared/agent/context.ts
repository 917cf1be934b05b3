import type { WakerApis } from "../aws/apis.ts";
import type { WakerStore } from "../store/waker-store.ts";
import type { Network } from "../waker/exchange.ts";
import type { Ingress } from "./ingress.ts";

/** The agent is a spoke's function for whatever must work while the waker has no task. No request passes through it. */
export interface AgentContext extends Pick<Network, "tryConnecting"> {
  apis: Pick<WakerApis, "elb" | "ec2" | "eventBridge">;
  store: WakerStore;
  /** Left out where nothing has security groups, as in the simulator. */
  ingress?: Ingress;
}

import { MINUTE, SECOND } from "./clock.ts";
import { HostGroup, type Instance } from "./host-group.ts";
import type { Meter } from "./metrics.ts";
import type { Place } from "./place.ts";
import { type Capacity, type Host, Task } from "./task.ts";

export class Fargate implements Capacity {
  readonly name = "FARGATE";
  readonly #place: Place;
  readonly #meter: Meter;

  constructor(place: Place, meter: Meter) {
    this.#place = place;
    this.#meter = meter;
  }

  place(task: Task): void {
    this.#meter.change(1);
    task.start(this.#place.random.within(this.#place.assumptions.taskStartOnFargateMs));
  }

  placeRunning(task: Task): void {
    this.#meter.change(1);
    task.start(0);
  }

  release(): void {
    this.#meter.change(-1);
  }
}

const PROVISIONING_GIVES_UP_MS = 20 * MINUTE;
const WARM_UP_MS = 5 * MINUTE;
const SCALE_IN_MINUTES = 15;

function workload(host: Host): Task[] {
  return [...host.tasks].filter((task) => !task.settings.daemon);
}

function isBusy(host: Host): boolean {
  for (const task of host.tasks) if (!task.settings.daemon) return true;
  return false;
}

/** An ECS capacity provider over an Auto Scaling group, with managed scaling, protection and draining. */
export class CapacityProvider implements Capacity {
  readonly name: string;
  readonly cluster: string;
  readonly group: HostGroup;
  /** By instance id. */
  readonly hosts = new Map<string, Host>();
  /** Daemon services, each with a task on every host. */
  readonly daemons: string[] = [];
  tasksPerHost = 1;
  managedScaling = true;
  targetCapacity = 100;
  /** Without managed termination protection, the group takes no notice of tasks. */
  managedProtection = true;
  /** ECS fails to lift scale-in protection from hosts that have emptied. */
  protectionSticks = false;
  /** Hosts are registered and ACTIVE, but ECS cannot reach their agents to start a task. */
  agentsDisconnected = false;
  /** There is no capacity provider after all: the hosts only join the cluster, and services use the EC2 launch type. */
  launchType: "EC2" | undefined;
  readonly #place: Place;
  readonly #waiting = new Set<Task>();
  readonly #onEmpty = new Map<Host, () => void>();
  #lastWanted = 0;
  #lowMinutes = 0;
  #scaledOutAt = Number.NEGATIVE_INFINITY;

  constructor(place: Place, cluster: string, name: string, meter: Meter) {
    this.#place = place;
    this.cluster = cluster;
    this.name = name;
    this.group = new HostGroup(place, `${name}-hosts`, meter, {
      register: (instance) => this.#register(instance),
      isProtected: ({ id }) => {
        const host = this.hosts.get(id);
        return this.managedProtection && (!host || this.protectionSticks || isBusy(host));
      },
      isBusy: ({ id }) => {
        const host = this.hosts.get(id);
        return host !== undefined && isBusy(host);
      },
      drain: (instance, done) => this.#drain(instance, done),
      deregister: (instance) => this.#deregister(instance),
    });
    place.clock.every(MINUTE, 10 * SECOND, () => this.#scale());
  }

  /** From now on, only the group's own desired capacity starts hosts, and ECS neither protects nor drains them. */
  useLaunchType(): void {
    this.launchType = "EC2";
    this.managedScaling = false;
    this.managedProtection = false;
    delete this.group.tags.AmazonECSManaged;
  }

  place(task: Task): void {
    this.#waiting.add(task);
    this.placeWaiting();
    if (!this.#waiting.has(task)) return;
    this.#place.clock.after(PROVISIONING_GIVES_UP_MS, () => this.#waiting.has(task) && task.kill());
  }

  placeRunning(task: Task): void {
    if (!this.#freeHost()) this.group.addRunning();
    task.host = this.#freeHost();
    task.host?.tasks.add(task);
    task.start(0);
  }

  release(task: Task): void {
    const { host } = task;
    this.#waiting.delete(task);
    host?.tasks.delete(task);
    if (host && !isBusy(host)) {
      this.#onEmpty.get(host)?.();
      this.#onEmpty.delete(host);
    }
    this.placeWaiting();
  }

  placeWaiting(): void {
    for (const task of this.#waiting) {
      const host = this.#freeHost();
      if (!host) return;
      this.#waiting.delete(task);
      task.host = host;
      host.tasks.add(task);
      task.start(this.#place.random.within(this.#place.assumptions.taskStartOnHostMs));
    }
  }

  /** Draining stops a host's service tasks, and leaves its standalone ones to finish. */
  setStatus(host: Host, status: Host["status"]): void {
    host.status = status;
    if (status === "ACTIVE") this.placeWaiting();
    else for (const task of workload(host)) if (task.settings.group.startsWith("service:")) task.stop();
  }

  #freeHost(): Host | undefined {
    if (this.agentsDisconnected) return undefined;
    const capacity = this.tasksPerHost + this.daemons.length;
    for (const host of this.hosts.values()) if (host.status === "ACTIVE" && host.tasks.size < capacity) return host;
    return undefined;
  }

  #register({ id }: Instance): void {
    const arn = this.#place.arn("ecs", `container-instance/${this.cluster}/${this.#place.newId(32)}`);
    const host: Host = {
      arn,
      instanceId: id,
      status: "ACTIVE",
      registeredAt: this.#place.clock.now(),
      tasks: new Set(),
    };
    this.hosts.set(id, host);
    for (const name of this.daemons) {
      const daemon = new Task(this.#place, {
        cluster: this.cluster,
        group: `service:${name}`,
        capacity: this,
        daemon: true,
      });
      daemon.host = host;
      host.tasks.add(daemon);
      daemon.start(0);
    }
    this.placeWaiting();
  }

  #drain(instance: Instance, done: () => void): void {
    if (this.launchType) this.#deregister(instance);
    const host = this.hosts.get(instance.id);
    if (host) this.setStatus(host, "DRAINING");
    if (host && isBusy(host)) this.#onEmpty.set(host, done);
    else done();
  }

  #deregister({ id }: Instance): void {
    const tasks = this.hosts.get(id)?.tasks ?? [];
    this.hosts.delete(id);
    for (const task of tasks) task.kill();
  }

  #hostsWanted(): number {
    let needed = Math.ceil(this.#waiting.size / this.tasksPerHost);
    for (const host of this.hosts.values()) if (isBusy(host)) needed++;
    // From zero it always asks for two. An empty group reads as 100% reserved, which is over any lower target.
    if (this.group.desired === 0) return needed > 0 || this.targetCapacity < 100 ? 2 : 0;
    return Math.ceil((needed * 100) / this.targetCapacity);
  }

  #scale(): void {
    const now = this.#place.clock.now();
    const { desired } = this.group;
    const wanted = this.#hostsWanted();
    // The metric is a minute old by the time that its alarm acts.
    const noticed = Math.min(wanted, this.#lastWanted);
    this.#lastWanted = wanted;
    this.#lowMinutes = wanted < desired ? this.#lowMinutes + 1 : 0;
    if (!this.managedScaling || this.group.suspended.includes("AlarmNotification")) return;
    if (noticed > desired && now >= this.#scaledOutAt + WARM_UP_MS) {
      this.#scaledOutAt = now;
      this.group.setDesired(noticed);
    } else if (this.#lowMinutes >= SCALE_IN_MINUTES && now >= this.#scaledOutAt + SCALE_IN_MINUTES * MINUTE) {
      this.group.setDesired(Math.max(wanted, desired - Math.max(1, Math.ceil(desired / 2) - 1)));
    }
  }
}

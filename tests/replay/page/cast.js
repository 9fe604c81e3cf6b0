// Chooses what the picture has room for. A short run keeps everything in one place from its first
// step to its last. A long one shows what was used most lately.

const MOST_CONNECTIONS = 4, MOST_OTHERS = 6, MOST_THREADS = 7;
const FEW_THREADS = 5; // of more, those that are idle from the first client on are left out
const LOOK_BACK = 2000; // steps

class Cast {
  constructor(run) {
    this.run = run;
    const servesClients = (descriptor) => descriptor.kind === "connection" || descriptor.kind === "listener";
    const setsOf = (descriptor) => descriptor.states.map((state) => state.set).filter(Boolean);
    this.sets = new Set(run.descriptors.filter(servesClients).flatMap(setsOf));

    // Files that only the start-up uses, and the like, would crowd out the story.
    const firstClient = run.steps.findIndex((step) => step.subject?.kind === "connection" || step.newcomer);
    const story = run.steps.slice(Math.max(firstClient, 0));
    const used = new Set(story.flatMap((step) => step.touches));
    const isWatched = (descriptor) => setsOf(descriptor).some((set) => this.sets.has(set));
    this.others = run.descriptors.filter((descriptor) => descriptor.kind !== "connection" &&
      (used.has(descriptor) || (descriptor.kind === "listener" ? descriptor.now.fd === run.listenerFd : isWatched(descriptor))));
    this.others.sort((a, b) => used.has(b) - used.has(a));

    const active = new Set(story.filter((step) => run.workers.has(step.call?.thread)).map((step) => step.thread));
    this.threads = [...run.threads.values()].sort((a, b) => a.order - b.order);
    if (this.threads.length > FEW_THREADS) this.threads = this.threads.filter((thread) => active.has(thread));
  }

  get counts() {
    return { connections: Math.min(this.run.connections.length, MOST_CONNECTIONS),
      others: Math.min(this.others.length, MOST_OTHERS), threads: Math.min(this.threads.length, MOST_THREADS) };
  }

  choose(all, most, index, wanted, usedBy) {
    const chosen = new Set(all.length <= most ? all : wanted);
    for (let i = index; i >= Math.max(index - LOOK_BACK, 0) && chosen.size < most && all.length > most; i--)
      for (const thing of usedBy(this.run.steps[i])) if (chosen.size < most) chosen.add(thing);
    for (let i = 0; i < all.length && chosen.size < most; i++) chosen.add(all[i]);
    return [...chosen].sort((a, b) => a.order - b.order);
  }

  at(index, followed) {
    const isConnection = (descriptor) => descriptor?.kind === "connection";
    const wanted = [followed, this.run.steps[index].stranded].filter(isConnection);
    const subject = [this.run.steps[index].subject].filter((descriptor) => this.others.includes(descriptor));
    return {
      connections: this.choose(this.run.connections, MOST_CONNECTIONS, index, wanted, (step) => step.touches.filter(isConnection)),
      others: this.choose(this.others, MOST_OTHERS, index, subject, () => []),
      threads: this.choose(this.threads, MOST_THREADS, index, [], (step) => (step.thread ? [step.thread] : [])),
    };
  }
}

// A thing whose state changes from step to step. It keeps only the steps at which it changed, so
// any step of a long run can be drawn at once, with no need to play the run up to it.

class Timeline {
  steps = [-1];

  constructor(state, facts = {}) {
    this.states = [state];
    Object.assign(this, facts);
  }

  get now() {
    return this.states.at(-1);
  }

  change(step, changes) {
    const state = { ...this.now, ...changes };
    if (this.steps.at(-1) === step) this.states.pop();
    else this.steps.push(step);
    this.states.push(state);
  }

  at(step) {
    let low = 0;
    for (let high = this.steps.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (this.steps[middle] <= step) low = middle;
      else high = middle;
    }
    return this.states[low];
  }
}

/* Everything that tests share, in one include. tests/README.md shows how it is used.
 *
 * No helper returns an error: one that cannot do its job, or waits past its deadline, fails the
 * test. Each test is a process of its own, so memory, sockets and servers need no clean-up. */
#ifndef HARNESS_HARNESS_H
#define HARNESS_HARNESS_H

#include "harness/deadline.h"
#include "harness/device.h"
#include "harness/fail.h"
#include "harness/fake_clock.h"
#include "harness/proc.h"
#include "harness/process.h"
#include "harness/random.h"
#include "harness/scratch.h"
#include "harness/stage.h"
#include "harness/tcp.h"
#include "harness/usage.h"
#include "harness/wire.h"

#endif

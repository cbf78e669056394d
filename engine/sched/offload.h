/* A deadline for library calls that can only block. */
#ifndef BB_OFFLOAD_H
#define BB_OFFLOAD_H

#include "sched/fiber.h"

/* Runs work(job) on a thread of its own while this fiber waits. On BB_READY the job is the caller's again.
 * Otherwise it has been given away: discard(job) runs once the work ends. */
bb_wake bb_offload(void (*work)(void *), void (*discard)(void *), void *job);

#endif

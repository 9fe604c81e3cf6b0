#include "core/shard/questions.h"

#include "core/shard/broker.h"
#include "core/shard/hook_jobs.h"
#include "reactor/memory.h"

enum {
    /* The time for an answer passes in steps, and each step starts when the last has ended. So if
     * the whole process is paused, hook and all, the pause uses up one step and not all of them. */
    TIMEOUT_STEPS = 10,
};

struct ninemq_ticket question_new_ticket(struct worker *worker)
{
    worker_assert_owner(worker);
    return (struct ninemq_ticket){worker->broker->handle, (struct ninemq_loop *)worker,
                                  ++worker->last_ticket};
}

static void finish(struct question *question, enum ninemq_verdict verdict)
{
    question_abandon(question);
    question->answered(question, verdict);
}

static void step_has_ended(struct timer *timer)
{
    struct question *question = CONTAINER_OF(timer, struct question, timer);
    if (--question->steps_left == 0)
        finish(question, NINEMQ_LATER);
    else
        event_loop_schedule(question->worker->loop, timer, question->step_ms);
}

/* Numbers are consecutive, and no client chooses them. So each can serve as its own hash. */
void question_await(struct worker *worker, struct question *question, struct ninemq_ticket ticket,
                    uint64_t timeout_ms)
{
    question->worker = worker;
    question->number = ticket.number;
    question->bytes += hook_job_size(worker, ticket.number);
    question->timer.run = step_has_ended;
    question->step_ms = (timeout_ms + TIMEOUT_STEPS - 1) / TIMEOUT_STEPS;
    question->steps_left = TIMEOUT_STEPS;
    table_insert(&worker->questions, &question->link, ticket.number);
    worker->questions_delaying_shutdown += question->delays_shutdown;
    event_loop_schedule(worker->loop, &question->timer, question->step_ms);
}

void question_abandon(struct question *question)
{
    struct worker *worker = question->worker;
    if (worker == NULL)
        return;
    worker_assert_owner(worker);
    hook_job_withdraw(worker, question->number);
    event_loop_cancel(worker->loop, &question->timer);
    table_remove(&worker->questions, &question->link);
    worker->questions_delaying_shutdown -= question->delays_shutdown;
    question->worker = NULL;
}

void questions_free(struct worker *worker)
{
    table_free(&worker->questions);
}

struct event_loop *broker_ticket_loop(struct ninemq_ticket ticket)
{
    return worker_of_ticket(ticket)->loop;
}

void broker_answer(struct ninemq_ticket ticket, enum ninemq_verdict verdict)
{
    const struct worker *worker = worker_of_ticket(ticket);
    worker_assert_not_routing(worker);
    struct table_link *link = table_first(&worker->questions, ticket.number);
    if (link != NULL && verdict != NINEMQ_LATER)
        finish(CONTAINER_OF(link, struct question, link), verdict);
}

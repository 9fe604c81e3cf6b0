/* Written from the contracts in store.h and image.h, with none of the store's code. */
#include "support/model.h"

#include "harness/harness.h"

static const char *const names[MODEL_NAMES] = {"a", "a/b", "$share/g/+", "some/longer/name/#"};

/* Neighbours first, then gaps of every size. */
static uint64_t number_at(size_t index)
{
    if (index == MODEL_NUMBERS - 1)
        return UINT64_MAX;
    return index < 12 ? index : (uint64_t)1 << (5 * (index - 11));
}

static uint64_t mix(uint64_t print, uint64_t value)
{
    return ((print ^ value ^ (print >> 29)) * 0x9e3779b97f4a7c15U + value) | 1;
}

static uint64_t mix_bytes(uint64_t print, struct span bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        print = mix(print, bytes.data[i]);
    return mix(print, bytes.length);
}

static uint64_t message_print(const struct message_content *message)
{
    const uint64_t print = mix(mix(mix(1, message->expires_at), message->qos), message->retain);
    return mix_bytes(mix_bytes(mix_bytes(print, message->topic), message->properties),
                     message->payload);
}

static uint64_t queue_print(const struct store_queue *queue)
{
    const uint64_t print =
        mix(mix(mix(1, queue->is_group), queue->expiry_seconds), queue->offline_since);
    return mix_bytes(mix_bytes(mix(print, queue->last_seen), queue->name), queue->user);
}

static uint64_t subscription_print(const struct store_subscription *subscription)
{
    return mix(mix(1, subscription->options), subscription->identifier);
}

static uint64_t entry_print(const struct message_content *message, uint8_t qos, bool retain,
                            const uint32_t *identifiers, size_t count)
{
    return mix_bytes(mix(mix(message_print(message), qos), retain),
                     (struct span){(const uint8_t *)identifiers, count * sizeof *identifiers});
}

/* ---- Changes */

struct change {
    struct model *model;
    struct store *store;
    struct random *random;
    uint64_t key;
    size_t name, slot;
    struct model_queue *queue; /* a dummy if the key is no queue's */
    struct message_content message;
    uint64_t *stored_at;
};

/* The message that was last drawn for each name. */
static struct recent {
    uint8_t bytes[256];
    struct message_content message;
    uint64_t stored_at;
} recents[MODEL_NAMES];

void model_forget_messages(void)
{
    memset(recents, 0, sizeof recents);
}

static uint64_t draw_key(struct random *random)
{
    return random_between(random, 1, MODEL_KEYS - 1);
}

static uint64_t draw_rare_key(struct random *random)
{
    return random_below(random, 5) == 0 ? draw_key(random) : 0;
}

/* Of any length in bits. */
static uint64_t draw_number(struct random *random)
{
    const uint64_t number = random_next(random);
    return number >> random_below(random, 64);
}

static struct model_queue *queue_at(struct model *model, uint64_t key)
{
    static struct model_queue nowhere;
    return model->queues[key].facts != 0 ? &model->queues[key] : &nowhere;
}

static void set_entry(struct model_queue *queue, size_t slot, uint64_t print)
{
    queue->entries[slot] = print;
    queue->received[slot] = 0;
}

static uint64_t put_queue(const struct change *change)
{
    const struct store_queue queue = {
        .key = change->key,
        .is_group = change->message.retain,
        .name = change->message.topic,
        .user = change->message.properties,
        .expiry_seconds = (uint32_t)draw_number(change->random),
        .offline_since = change->message.expires_at,
        .last_seen = change->message.payload.length,
    };
    change->model->queues[change->key].facts = queue_print(&queue);
    return store_put_queue(change->store, &queue);
}

static uint64_t end_queue(const struct change *change)
{
    if (random_below(change->random, 4) > 0)
        return put_queue(change);
    *change->queue = (struct model_queue){0};
    return store_end_queue(change->store, change->key);
}

static uint64_t subscribe(const struct change *change)
{
    const uint64_t bits = random_next(change->random);
    const struct store_subscription subscription = {change->message.topic, (uint8_t)bits,
                                                    (uint32_t)(bits >> 32)};
    change->queue->subscriptions[change->name] = subscription_print(&subscription);
    return store_subscribe(change->store, change->key, &subscription);
}

static uint64_t unsubscribe(const struct change *change)
{
    change->queue->subscriptions[change->name] = 0;
    return store_unsubscribe(change->store, change->key, change->message.topic);
}

static struct store_entry add_entry(const struct change *change)
{
    static const uint32_t identifiers[] = {1, 268435455, 128, 7};
    const size_t slot = random_below(change->random, MODEL_NUMBERS);
    struct store_entry entry = {.key = draw_key(change->random), .number = number_at(slot)};
    entry.qos = (uint8_t)random_below(change->random, 3);
    entry.retain = random_below(change->random, 2);
    entry.identifier_count = (uint32_t)random_below(change->random, 3);
    entry.identifiers = identifiers + random_below(change->random, 3);
    set_entry(queue_at(change->model, entry.key), slot,
              entry_print(&change->message, entry.qos, entry.retain, entry.identifiers,
                          entry.identifier_count));
    entry.marks_sent = entry.number < UINT64_MAX && random_below(change->random, 8) == 0;
    struct model_queue *queue = queue_at(change->model, entry.key);
    if (entry.marks_sent && entry.number >= queue->sent_end)
        queue->sent_end = entry.number + 1;
    return entry;
}

static uint64_t publish(const struct change *change)
{
    struct model *model = change->model;
    struct store_entry entries[3];
    struct store_publish publish = {
        .message = change->message, .stored_at = change->stored_at, .entries = entries};
    publish.ends_delay_id = draw_rare_key(change->random);
    model->delayed[publish.ends_delay_id] = 0;
    publish.ends_will_key = draw_rare_key(change->random);
    model->wills[publish.ends_will_key] = 0;
    publish.moved_key = draw_rare_key(change->random);
    publish.moved_number = number_at(change->slot);
    set_entry(queue_at(model, publish.moved_key), change->slot, 0);

    publish.inbound_key = draw_rare_key(change->random);
    publish.inbound_id = (uint16_t)(UINT16_MAX - change->name);
    queue_at(model, publish.inbound_key)->inbound_ids[change->name] = 1;
    publish.delay_id = draw_rare_key(change->random);
    publish.due_at = draw_number(change->random);
    if (publish.delay_id != 0)
        model->delayed[publish.delay_id] = mix(message_print(&change->message), publish.due_at);

    publish.entry_count = random_below(change->random, 4);
    for (size_t i = 0; i < publish.entry_count; i++)
        entries[i] = add_entry(change);
    return store_publish(change->store, &publish);
}

static uint64_t mark_sent(const struct change *change)
{
    if (number_at(change->slot) > change->queue->sent_end)
        change->queue->sent_end = number_at(change->slot);
    return store_mark_sent(change->store, change->key, number_at(change->slot));
}

static uint64_t mark_received(const struct change *change)
{
    change->queue->received[change->slot] = change->queue->entries[change->slot] != 0;
    return store_mark_received(change->store, change->key, number_at(change->slot));
}

static uint64_t remove_entry(const struct change *change)
{
    set_entry(change->queue, change->slot, 0);
    return store_remove_entry(change->store, change->key, number_at(change->slot));
}

/* Among the numbers that are neighbours. */
static uint64_t remove_run(const struct change *change)
{
    const size_t first = change->slot % 8;
    const uint32_t count = (uint32_t)change->name + 1;
    for (size_t slot = first; slot < first + count; slot++)
        set_entry(change->queue, slot, 0);
    return store_remove_run(change->store, change->key, first, count);
}

static uint64_t release_inbound(const struct change *change)
{
    change->queue->inbound_ids[change->name] = 0;
    return store_release_inbound(change->store, change->key, (uint16_t)(UINT16_MAX - change->name));
}

static uint64_t retain(const struct change *change)
{
    change->model->retained[change->name] =
        change->message.payload.length > 0 ? message_print(&change->message) : 0;
    return store_retain(change->store, &change->message, change->stored_at, STORE_URGENT);
}

static uint64_t put_will(const struct change *change)
{
    const uint64_t due_at = draw_number(change->random);
    const bool ends = random_below(change->random, 4) == 0;
    change->model->wills[change->key] = ends ? 0 : mix(message_print(&change->message), due_at);
    return store_put_will(change->store, change->key, ends ? NULL : &change->message, due_at);
}

static void draw_message(struct recent *recent, const char *topic, struct random *random)
{
    const uint8_t *bytes = recent->bytes;
    random_fill(random, recent->bytes, sizeof recent->bytes);
    recent->stored_at = 0;
    recent->message = (struct message_content){
        .topic = span_of(topic),
        .properties = {bytes + 9, bytes[0] % 8},
        .payload = {bytes, bytes[1] % 4 > 0 ? bytes[2] : 0},
        .expires_at = draw_number(random),
        .qos = bytes[3] % 3,
        .retain = bytes[4] % 2,
    };
}

uint64_t model_step(struct model *model, struct store *store, struct random *random)
{
    static uint64_t (*const kinds[])(const struct change *change) = {
        put_queue, end_queue,     subscribe,    unsubscribe, publish,         publish, publish,
        mark_sent, mark_received, remove_entry, remove_run,  release_inbound, retain,  put_will};

    struct change change = {
        .model = model, .store = store, .random = random, .key = draw_key(random)};
    change.name = random_below(random, MODEL_NAMES);
    change.slot = random_below(random, MODEL_NUMBERS);
    change.queue = queue_at(model, change.key);
    struct recent *recent = &recents[change.name];
    if (recent->message.topic.length == 0 || random_below(random, 2) == 0)
        draw_message(recent, names[change.name], random);
    change.message = recent->message;
    change.stored_at = &recent->stored_at;
    return kinds[random_below(random, sizeof kinds / sizeof kinds[0])](&change);
}

/* ---- From an image */

static void require(bool condition, const char *rule)
{
    if (!condition)
        harness_fail("the image breaks a rule: %s", rule);
}

static void fill(uint64_t *slot, uint64_t print)
{
    require(*slot == 0, "nothing is listed twice");
    *slot = print;
}

static size_t name_index(struct span name)
{
    size_t index = 0;
    while (!span_equals(name, span_of(names[index])))
        require(++index < MODEL_NAMES, "every name was stored");
    return index;
}

static size_t slot_of(uint64_t number)
{
    size_t slot = 0;
    while (number_at(slot) != number)
        require(++slot < MODEL_NUMBERS, "every number was stored");
    return slot;
}

static uint64_t checked_id(const struct flat_image *image, uint64_t id)
{
    require(id < MODEL_KEYS && id <= image->source->highest_id, "no id is above highest_id");
    return id;
}

static void read_queue(const struct flat_image *image, const struct flat_queue *from,
                       struct model_queue *to)
{
    fill(&to->facts, queue_print(&from->queue));
    to->sent_end = from->sent_end;
    for (size_t i = 0; i < from->subscription_count; i++)
        fill(&to->subscriptions[name_index(from->subscriptions[i].filter)],
             subscription_print(&from->subscriptions[i]));
    for (size_t i = 0; i < from->inbound_count; i++) {
        require(UINT16_MAX - from->inbound_ids[i] < MODEL_NAMES, "every inbound id was stored");
        fill(&to->inbound_ids[UINT16_MAX - from->inbound_ids[i]], 1);
    }
    for (size_t i = 0; i < from->entry_count; i++) {
        const struct store_entry *entry = &from->entries[i].entry;
        require(i == 0 || from->entries[i - 1].entry.number < entry->number, "entries rise");
        to->entries[slot_of(entry->number)] =
            entry_print(&image->messages[from->entries[i].message], entry->qos, entry->retain,
                        entry->identifiers, entry->identifier_count);
        to->received[slot_of(entry->number)] = from->entries[i].received;
    }
}

static void read_timed(const struct flat_image *image, const struct image_held *from, size_t count,
                       uint64_t *to)
{
    for (size_t i = 0; i < count; i++) {
        require(i == 0 || from[i - 1].id < from[i].id, "ids rise");
        to[checked_id(image, from[i].id)] =
            mix(message_print(&image->messages[from[i].message]), from[i].due_at);
    }
}

struct model model_of(const struct flat_image *image)
{
    struct model model = {0};
    for (size_t i = 0; i < image->queue_count; i++) {
        const struct flat_queue *queue = &image->queues[i];
        require(i == 0 || queue[-1].queue.key < queue->queue.key, "keys rise");
        read_queue(image, queue, &model.queues[checked_id(image, queue->queue.key)]);
    }
    for (size_t i = 0; i < image->retained_count; i++) {
        const struct message_content *message = &image->messages[image->retained[i].message];
        fill(&model.retained[name_index(message->topic)], message_print(message));
    }
    read_timed(image, image->delayed, image->delayed_count, model.delayed);
    read_timed(image, image->wills, image->will_count, model.wills);
    return model;
}

bool model_equals(const struct model *a, const struct model *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

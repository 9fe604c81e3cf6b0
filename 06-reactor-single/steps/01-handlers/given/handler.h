/* What the loop does when a descriptor is ready: it calls `on_event(context)`. */
#ifndef HANDLER_H
#define HANDLER_H

struct handler {
    void (*on_event)(void *context);
    void *context;
};

#endif

/* What a test shares with name_shim.c, which stands in for getaddrinfo in a server. So no test ever
 * asks a real name server. */
#ifndef BRIDGE_NAME_SHIM_H
#define BRIDGE_NAME_SHIM_H

#include <stdatomic.h>

#define NAME_SHIM_VARIABLE "NINESTEP_NAME_SHIM"

enum name_answer {
    NAME_NOT_YET, /* the lookup blocks until the test gives another answer */
    NAME_UNKNOWN,
    NAME_HAS_TWO_ADDRESSES, /* 127.0.0.2 and then 127.0.0.1 */
};

struct name_shim {
    atomic_int answer;
    atomic_int lookups;
};

#endif

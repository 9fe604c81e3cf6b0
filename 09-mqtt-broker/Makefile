# The broker: the folders here, on stage 08's reactor. `make OUT=dir` builds dir/server instead.
OUT ?= .
# Link-time optimisation inlines across our many small files.
CFLAGS ?= -O2 -g -flto=auto -DNDEBUG

REACTOR := ../08-reactor-master-slave
# On 32-bit machines, the two _BITS settings allow files over 2 GiB and dates after 2038.
FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -pthread -Wall -Wextra \
         -I. -I$(REACTOR)
SOURCES := main.c $(filter-out exercises/% examples/% steps/%,$(wildcard */*.c */*/*.c)) \
           $(patsubst $(REACTOR)/%,%,$(wildcard $(REACTOR)/reactor/src/*.c))
PAGE := $(wildcard $(addprefix dashboard/page/*.,html css js svg))
OBJECTS := $(SOURCES:%.c=$(OUT)/build/%.o) $(PAGE:dashboard/%=$(OUT)/build/%.o)

vpath reactor/%.c $(REACTOR)

$(OUT)/server: $(OBJECTS)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# The library is all but main.c, joined into one object in which only the names that start with
# ninemq_ (and a helper of 32-bit x86) stay visible. So a program may have its own table_insert. With
# link-time optimisation, gcc has to be told to make machine code at this step.
OBJCOPY ?= objcopy
NATIVE = $(shell $(CC) -w -flinker-output=nolto-rel -E - </dev/null >/dev/null 2>&1 && \
    echo -flinker-output=nolto-rel)

library: $(OUT)/build/libninemq.a

$(OUT)/build/libninemq.a: $(filter-out %/build/main.o,$(OBJECTS))
	$(CC) -r -nostdlib $(filter-out -fsanitize=%,$(CFLAGS)) $(NATIVE) -o $(@:.a=.o) $^
	$(OBJCOPY) --wildcard -G 'ninemq_*' -G '__x86.*' $(@:.a=.o)
	$(RM) $@ && $(AR) rcs $@ $(@:.a=.o)

$(OUT)/build/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The dashboard's files go into the program: style.css becomes the span page_style_css.
$(OUT)/build/page/%.o: dashboard/page/% base/span.h
	@mkdir -p $(@D)
	{ echo '#include "base/span.h"'; echo 'static const uint8_t bytes[] = {'; \
	  od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
	  echo '}; const struct span page_$(subst .,_,$*) = {bytes, sizeof bytes};'; \
	} | $(CC) $(FLAGS) $(CFLAGS) -x c -c -o $@ -

clean:
	rm -rf $(OUT)/server $(filter-out $(OUT)/build/,$(sort $(dir $(OBJECTS)))) $(OUT)/build/*.[aod]

.PHONY: clean library
-include $(OBJECTS:.o=.d)

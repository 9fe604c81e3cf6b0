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
	rm -rf $(OUT)/server $(filter-out $(OUT)/build/,$(sort $(dir $(OBJECTS)))) $(OUT)/build/*.[od]

.PHONY: clean
-include $(OBJECTS:.o=.d)

/* Behind `make mark`: marks each folder of a class, each in a process of its own.
 *
 *     mark STAGE STEP CLASS TO WEIGHTS JOBS LIMIT
 *
 * One of STAGE and STEP is empty. WEIGHTS and LIMIT may be. */
#include "class/contain.h"
#include "class/folder.h"
#include "class/submission.h"
#include "class/summary.h"
#include "harness/fail.h"
#include "harness/scratch.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STAGE = 1,
    STEP,
    CLASS,
    TO,
    WEIGHTS,
    JOBS,
    LIMIT,
    WORD_COUNT
};

enum {
    USUAL_SECONDS = 180,
    USUAL_SECONDS_FOR_STEPS = 900,
    CPUS_FOR_A_STUDENT = 2,
    MOST_NUMBER = 100000
};

struct course {
    struct class class;
    const char *from, *to;
    int seconds;
    pid_t *markers; /* for each student, the process that is marking them, or 0 */
};

static int parse_number(const char *name, const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > MOST_NUMBER)
        harness_fail("%s takes a number from 1 to %d, not '%s'.", name, MOST_NUMBER, text);
    return (int)number;
}

static bool is_within(const char *inner, const char *outer)
{
    return strncmp(scratch_printf("%s/", inner), scratch_printf("%s/", outer), strlen(outer) + 1) ==
           0;
}

/* Each student's earlier results are removed, so no work of theirs may lie among them. */
static void find_folders(struct course *course, const char *from, const char *to)
{
    char absolute[PATH_MAX];
    if (!realpath(from, absolute))
        harness_fail("Cannot read CLASS=%s: %s.", from, strerror(errno));
    course->from = scratch_printf("%s", absolute);
    bool is_new = access(to, F_OK) < 0;
    course->to = folder_make(to);
    if (is_within(course->to, course->from) ||
        is_within(course->from, scratch_printf("%s/reports", course->to))) {
        if (is_new)
            rmdir(to);
        harness_fail(
            "TO=%s would mix the marks with the students' work. Choose a folder outside CLASS.",
            to);
    }
}

/* A report takes the place of any folder with its student's name, so the folder of reports must be
 * our own. A hidden file in it says that it is. */
static void claim_reports(const struct course *course)
{
    const char *reports = folder_make(scratch_printf("%s/reports", course->to));
    const char *stamp = scratch_printf("%s/.made-by-make-mark", reports);
    const struct listing listing = folder_list(reports);
    if (listing.folder_count + listing.file_count > 0 && access(stamp, F_OK) < 0)
        harness_fail("%s is not empty and was not made by make mark, which would replace what is "
                     "in it. Choose another TO, or move that folder away.",
                     reports);
    folder_close_file(folder_create_file(stamp), stamp);
}

static void list_students(struct course *course)
{
    struct listing listing = folder_list(course->from);
    if (listing.folder_count == 0)
        harness_fail("%s holds no folders. CLASS needs one for each student.", course->from);
    for (size_t i = 0; i < listing.file_count; i++)
        printf("%s is not a folder, so it is not marked.\n", summary_printable(listing.files[i]));
    struct class *class = &course->class;
    class->count = listing.folder_count;
    class->students = mmap(NULL, class->count * sizeof(struct marks), PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    harness_must(class->students == MAP_FAILED ? -1 : 0, "mmap");
    course->markers = scratch_allocate(class->count * sizeof(pid_t));
    for (size_t i = 0; i < class->count; i++)
        class->students[i].student = listing.folders[i];
}

static void start_marker(struct course *course, size_t student)
{
    fflush(stdout);
    course->markers[student] = (pid_t)harness_must(fork(), "fork");
    if (course->markers[student] != 0)
        return;
    harness_must(prctl(PR_SET_PDEATHSIG, SIGTERM), "prctl");
    struct marks *marks = &course->class.students[student];
    const char *results = scratch_printf("%s/reports/%s", course->to, marks->student);
    folder_remove(results);
    submission_mark(
        &(struct submission){.scheme = course->class.scheme,
                             .folder = scratch_printf("%s/%s", course->from, marks->student),
                             .results = folder_make(results),
                             .seconds = course->seconds},
        marks);
    _exit(0);
}

static void write_file(const struct course *course, const char *name,
                       void (*fill)(FILE *, const struct class *))
{
    const char *path = scratch_printf("%s/%s", course->to, name);
    FILE *out = folder_create_file(path);
    fill(out, &course->class);
    folder_close_file(out, path);
}

/* Returns the student whose marker has ended. A signal to stop is passed on to every marker. */
static size_t await_marker(struct course *course)
{
    for (;;) {
        for (size_t i = 0; contain_is_interrupted && i < course->class.count; i++)
            if (course->markers[i] > 0)
                kill(course->markers[i], SIGTERM);
        pid_t ended = waitpid(-1, NULL, 0);
        if (ended < 0 && errno != EINTR)
            harness_must(ended, "waitpid");
        for (size_t i = 0; i < course->class.count; i++) {
            if (course->markers[i] != ended)
                continue;
            course->markers[i] = 0;
            return i;
        }
    }
}

static void show_progress(const struct class *class, struct marks *marks, size_t done)
{
    if (!marks->is_complete)
        marks_add_reason(marks, "the marking did not finish");
    printf("[%zu/%zu] %s: %s%s%s\n", done, class->count, summary_printable(marks->student),
           marks->is_complete ? marks_format(marks_total(marks, class->scheme)) : "no mark",
           *marks->reason ? "; " : "", summary_printable(marks->reason));
    fflush(stdout);
}

static void mark_all(struct course *course, size_t at_once)
{
    const struct class *class = &course->class;
    printf("Marking %zu folder%s, %zu at a time. Each takes up to a minute or two.\n", class->count,
           class->count == 1 ? "" : "s", at_once);
    for (size_t started = 0, done = 0;;) {
        while (started < class->count && started - done < at_once && !contain_is_interrupted)
            start_marker(course, started++);
        if (done == started)
            return;
        size_t student = await_marker(course);
        show_progress(class, &class->students[student], ++done);
        write_file(course, "marks.csv", summary_write_sheet);
    }
}

int main(int argc, char **argv)
{
    if (argc != WORD_COUNT || !*argv[CLASS] || !*argv[TO] || !*argv[STAGE] == !*argv[STEP])
        harness_fail(
            "Say what to mark, and where to put the marks, in one of these ways:\n"
            "  make mark STAGE=04 CLASS=DIR TO=DIR\n  make mark STEP=04.2 CLASS=DIR TO=DIR");
    const char *weights = scratch_expand_home(argv[WEIGHTS]);
    const struct scheme scheme = *argv[STEP]
                                     ? scheme_of_step(argv[STEP], weights)
                                     : scheme_of_stage(parse_number("STAGE", argv[STAGE]), weights);
    struct course course = {.class.scheme = &scheme,
                            .seconds = scheme.step ? USUAL_SECONDS_FOR_STEPS : USUAL_SECONDS};
    if (*argv[LIMIT])
        course.seconds = parse_number("LIMIT", argv[LIMIT]);
    int at_once = parse_number("JOBS", argv[JOBS]) / CPUS_FOR_A_STUDENT;
    find_folders(&course, scratch_expand_home(argv[CLASS]), scratch_expand_home(argv[TO]));
    list_students(&course);
    claim_reports(&course);

    contain_catch_signals();
    mark_all(&course, at_once > 0 ? (size_t)at_once : 1);
    write_file(&course, "summary.txt", summary_write_text);
    putchar('\n');
    summary_write_text(stdout, &course.class);
    printf("\nThe marks are in %s/marks.csv, and a report for each student in %s/reports.\n",
           argv[TO], argv[TO]);
    for (size_t i = 0; i < course.class.count; i++)
        if (!course.class.students[i].is_complete)
            return 1;
    return 0;
}

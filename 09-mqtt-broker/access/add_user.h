/* The --add-user command. Main thread, with no broker running in this process. */
#ifndef ACCESS_ADD_USER_H
#define ACCESS_ADD_USER_H

/* Reads a password from the terminal or from stdin, and gives it to `name` in the password file,
 * which is made if it is missing. Other lines stay as they are. The file is replaced in one step,
 * so a broker that reads it meanwhile gets either the old file or the new one. Returns 0, or logs
 * the cause and returns a negative errno. */
int add_user(const char *path, const char *name);

#endif

/* Hides home folders in paths, since results get passed around and such a folder names a person. */
#ifndef HARNESS_RESULTS_HOME_FOLDERS_H
#define HARNESS_RESULTS_HOME_FOLDERS_H

/* Replaces home folders and user names in the paths in `text`. For the user alice,
 * "/home/alice/a,/scratch/alice/b,/home/bob/c" gives "~/a,/scratch/$USER/b,/home/.../c". The caller
 * frees the text that each function in this file returns. */
char *hide_home_folders(const char *text);

/* Fills in ~ and $USER for the current user. Other people's names cannot be restored. */
char *restore_home_folder(const char *text);

/* Quotes a path from hide_home_folders() as one shell word, leaving ~ and $USER for the shell to
 * expand: "~/my job" gives ~/'my job'. */
char *hidden_path_for_shell(const char *path);

#endif

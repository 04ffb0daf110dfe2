/* Results get passed around, and the name of a home folder is that of a person. */
#ifndef HARNESS_RESULTS_HOME_FOLDERS_H
#define HARNESS_RESULTS_HOME_FOLDERS_H

/* For Alice, "/home/alice/a,/scratch/alice/b,/home/bob/c" gives "~/a,/scratch/$USER/b,/home/.../c".
 * The caller frees the results. */
char *hide_home_folders(const char *text);

/* Fills in ~ and $USER for whoever runs this. Other people's names are gone for good. */
char *restore_home_folder(const char *text);

#endif

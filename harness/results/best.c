#include "results/best.h"

static bool wins_tie(const contender *one, const contender *other) {
    if (one->cores != other->cores) return one->cores < other->cores;
    if (one->departure != other->departure) return one->departure < other->departure;
    return one->log_time < other->log_time;
}

size_t choose_best(contender *contenders, size_t count) {
    double fastest = INFINITY;
    FOR_EACH (one, contenders, count)
        fastest = fmin(fastest, one->log_time);
    const contender *best = NULL;
    FOR_EACH (one, contenders, count) {
        one->ties = one->log_time - fastest <= TIE_MARGIN;
        if (one->ties && (!best || wins_tie(one, best))) best = one;
    }
    return best ? (size_t)(best - contenders) : 0;
}

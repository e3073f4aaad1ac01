// Branches that the core mispredicts.
#include <math.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"
#include "analysis/stack.h"

#define NOTABLE 0.03 // of the spot's time, for its worst branch alone

static const struct profile_branch *worst_branch(const struct spot *spot)
{
    const struct profile *profile = spot->analysis->profile;
    const struct profile_branch *worst = NULL;
    array_for_each (branch, &profile->branches) {
        if ((worst && branch->mispredictions <= worst->mispredictions) ||
            !(branch->executions > 0) ||
            outermost_function(profile, branch->location) != spot->function)
            continue;
        if (loops_version_at(spot->analysis, module_of_location(profile, branch->location),
                             branch->address) == spot->version)
            worst = branch;
    }
    return worst;
}

static const char *advice_on_branch(const struct spot *spot, const struct profile_branch *branch)
{
    if (spot_is_in_header(spot))
        return "The branch is in the standard library's algorithm or container: call it less "
               "often, on data that is nearly in order, or use one that does not compare, such as "
               "a radix sort or a table.";
    array_for_each (instruction, &spot->code.instructions) {
        struct data_flow flow;
        if (instruction->address == branch->address &&
            core_decode(&spot->code, instruction, &flow) && flow.control != CONTROL_BRANCH)
            return "Its target changes at random: sort or group the items by their type, so that "
                   "like ones follow each other, or look the result up in a table.";
    }
    double entries = spot->version ? (double)spot->version->compiled->entries : 0;
    if (branch->mispredictions <= entries && spot->iterations < 32 * entries &&
        spot->analysis->profile->locations.items[branch->location].line == spot->loop->row.line)
        return "The loop is short and its length varies: group items of equal length, or pad "
               "them to one.";
    return spot_format(spot,
                       "Compute without the branch: select the result with %s, or multiply or "
                       "count by the condition. Or sort the data so that like cases follow each "
                       "other.",
                       spot->build.language == LANGUAGE_FORTRAN ? "merge, min or max"
                                                                : "?:, min or max");
}

void cause_misprediction(const struct spot *spot)
{
    // Code without the branch does the work of both its sides.
    const double both_sides = 1.3;
    struct parts after = spot->account.parts;
    const struct profile_branch *branch = after.branches > 0 ? worst_branch(spot) : NULL;
    if (!branch || after.branches < after.waits + after.tlb)
        return;
    // The model also follows calls, whose branches are their own spot's.
    double least_lost = branch->mispredictions *
                        spot->diagnosis->calibration->misprediction_cycles / spot->account.clock_hz;
    if (least_lost < NOTABLE * spot->seconds)
        return;
    after.branches = 0;
    after.core *= both_sides;
    profile_id location = spot_location_at(spot, branch->location, branch->address);
    spot_offer(
        spot,
        (struct cause){
            .kind = "branch_misprediction",
            .headline = "Unpredictable branch",
            .evidence = spot_format(
                spot, "the branch%s is mispredicted %.0f%% of the time, at about %.0f cycles each",
                wording_at_line(spot, spot->analysis->profile->locations.items[location].line),
                100 * fmin(branch->mispredictions / branch->executions, 1),
                spot->diagnosis->calibration->misprediction_cycles),
            .advice = advice_on_branch(spot, branch),
            .location = location,
            .gain = account_gain(spot, after),
        });
}

#pragma once

#include "attach/steps.h"

/* Runs the planner for the question in the letter, and puts its reply into the process. */
bool mp_plan_for(struct mp_visit *visit);

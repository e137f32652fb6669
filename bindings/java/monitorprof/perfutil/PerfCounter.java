package monitorprof.perfutil;

import java.util.function.ToIntFunction;

/**
 * PerfUtil's own signatures. Each method does what its namesake in {@link monitorprof.PerfCounter}
 * does, on the same counters, and that class has the reason for a failure.
 */
public final class PerfCounter {
    /** In place of a CPU. */
    public static final int ALL_CPUS = monitorprof.PerfCounter.ALL_CPUS;
    /** In place of an event's id: every event that has been started. */
    public static final int ALL_EVENTS = monitorprof.PerfCounter.ALL_EVENTS;
    /** No counter's number. */
    public static final int CTR_INVALID_ID = monitorprof.PerfCounter.CTR_INVALID_ID;
    /** No event's id. */
    public static final int EVENT_INVALID_ID = monitorprof.PerfCounter.EVENT_INVALID_ID;
    /** User space, and the kernel if that is permitted. */
    public static final int CTR_LEVEL_DEFAULT = monitorprof.PerfCounter.CTR_LEVEL_DEFAULT;
    /** User space alone. */
    public static final int CTR_LEVEL_USER = monitorprof.PerfCounter.CTR_LEVEL_USER;
    /** The kernel alone. */
    public static final int CTR_LEVEL_KERNEL = monitorprof.PerfCounter.CTR_LEVEL_KERNEL;
    /** Both, or an error. */
    public static final int CTR_LEVEL_ALL = monitorprof.PerfCounter.CTR_LEVEL_ALL;

    /** An event select that has neither of these bits counts nothing. */
    private static final int USER_OR_KERNEL = 3 << 16;

    private PerfCounter() {
    }

    public static int OpenPerfCounterFacilityExclusive() {
        return monitorprof.PerfCounter.OpenPerfCounterFacilityExclusive();
    }

    public static int ClosePerfCounterFacility() {
        return monitorprof.PerfCounter.ClosePerfCounterFacility();
    }

    public static int GetNumberOfPerfCounterEventsSupported() {
        return monitorprof.PerfCounter.GetNumberOfPerfCounterEventsSupported();
    }

    public static int GetNumberOfSimultaneousPerfCounterEventsSupported() {
        return monitorprof.PerfCounter.GetNumberOfSimultaneousPerfCounterEventsSupported();
    }

    public static boolean IsPerfCounterEventSupported(int id) {
        return monitorprof.PerfCounter.IsPerfCounterEventSupported(id) != 0;
    }

    public static boolean IsPerfCounterEventSupported(String name) {
        return monitorprof.PerfCounter.IsPerfCounterEventSupported(name) != 0;
    }

    public static boolean IsPerfCounterEventActive(int id) {
        return monitorprof.PerfCounter.IsPerfCounterEventActive(id) != 0;
    }

    public static boolean IsPerfCounterEventActive(String name) {
        return monitorprof.PerfCounter.IsPerfCounterEventActive(name) != 0;
    }

    public static boolean AnyPerfCounterEventActive() {
        return monitorprof.PerfCounter.AnyPerfCounterEventActive() != 0;
    }

    public static int GetPerfCounterEventList(int[] ids) {
        return monitorprof.PerfCounter.GetPerfCounterEventList(ids);
    }

    public static int GetPerfCounterEventList(String[] names) {
        return monitorprof.PerfCounter.GetPerfCounterEventList(names);
    }

    public static int GetPerfCounterEventInfo(int id, PerfCounterEventInfo info) {
        return fill(info, found -> monitorprof.PerfCounter.GetPerfCounterEventInfo(id, found));
    }

    public static int GetPerfCounterEventInfo(String name, PerfCounterEventInfo info) {
        return fill(info, found -> monitorprof.PerfCounter.GetPerfCounterEventInfo(name, found));
    }

    private static int fill(PerfCounterEventInfo info,
        ToIntFunction<monitorprof.PerfCounterEventInfo> lookUp) {
        var found = new monitorprof.PerfCounterEventInfo();
        int result = lookUp.applyAsInt(info == null ? null : found);
        if (result == 0) {
            info.name = found.name;
            info.description = found.description;
            info.event_id = found.event_id;
        }
        return result;
    }

    public static int InitEventCounter(int id, int privLevel) {
        return monitorprof.PerfCounter.InitEventCounter(id, privLevel);
    }

    public static int TerminateEventCounter(int id) {
        return monitorprof.PerfCounter.TerminateEventCounter(id);
    }

    public static int StopEventCounter(int id) {
        return monitorprof.PerfCounter.StopEventCounter(id);
    }

    public static int ResumeEventCounter(int id) {
        return monitorprof.PerfCounter.ResumeEventCounter(id);
    }

    public static int ResetEventCounter(int id) {
        return monitorprof.PerfCounter.ResetEventCounter(id);
    }

    public static int GetEventCounter(int id, long[] counts, long[] tsc) {
        return monitorprof.PerfCounter.GetEventCounter(id, counts, tsc);
    }

    public static int GetNumberOfPerfCounters() {
        return monitorprof.PerfCounter.GetNumberOfPerfCounters();
    }

    public static int GetMaxPerfCounterNumber() {
        return monitorprof.PerfCounter.GetMaxPerfCounterNumber();
    }

    public static boolean IsPerfCounterSupported(int number) {
        return monitorprof.PerfCounter.IsPerfCounterSupported(number) != 0;
    }

    public static boolean IsPerfCounterSupported(String name) {
        return monitorprof.PerfCounter.IsPerfCounterSupported(name) != 0;
    }

    public static boolean IsPerfCounterMsrValid(int msr) {
        return monitorprof.PerfCounter.IsPerfCounterMsrValid(msr) != 0;
    }

    public static int GetPerfCounterList(int[] numbers) {
        return monitorprof.PerfCounter.GetPerfCounterList(numbers);
    }

    public static int GetPerfCounterList(String[] names) {
        return monitorprof.PerfCounter.GetPerfCounterList(names);
    }

    public static int GetPerfCounterNumberFromName(String name) {
        return monitorprof.PerfCounter.GetPerfCounterNumberFromName(name);
    }

    public static String GetPerfCounterNameFromNumber(int number) {
        return monitorprof.PerfCounter.GetPerfCounterNameFromNumber(number);
    }

    public static int GetPerfCounterMsr(int number) {
        return monitorprof.PerfCounter.GetPerfCounterMsr(number);
    }

    public static int GetPerfCounterMsr(String name) {
        return monitorprof.PerfCounter.GetPerfCounterMsr(name);
    }

    /** Starts one counter from {@code value}. {@code xmsrAddr} must be 0: no MSR is written. */
    public static int StartP4Counter(int cpu, int value, int counter, int cccr, int escrAddr,
        int escr, int xmsrAddr, int xmsr) {
        return monitorprof.PerfCounter.StartP4Counter(cpu, value, counter, cccr, escrAddr, escr,
            xmsrAddr, xmsr);
    }

    /**
     * Starts counters 0 and 1 from {@code value}, on one CPU or ALL_CPUS. One whose event select
     * has neither the USR nor the OS bit is left stopped.
     */
    public static int StartP6Counter(int cpu, int value, int perfEvtSel0, int perfEvtSel1) {
        int[] selects = {perfEvtSel0, perfEvtSel1};
        // Starting such a counter is an error, which is due only if neither would count.
        boolean eitherCounts = ((perfEvtSel0 | perfEvtSel1) & USER_OR_KERNEL) != 0;
        int result = 0;
        for (int counter = 0; counter < selects.length && result == 0; counter++) {
            if (eitherCounts && (selects[counter] & USER_OR_KERNEL) == 0) {
                StopCounter(cpu, counter);
            } else {
                result = monitorprof.PerfCounter.StartP6Counter(cpu, value, counter,
                    selects[counter]);
            }
        }
        return result;
    }

    /** Starts one counter from {@code value}, on one CPU or ALL_CPUS. */
    public static int StartAmdCounter(int cpu, int value, int counter, int perfEvtSel) {
        return monitorprof.PerfCounter.StartAmdCounter(cpu, value, counter, perfEvtSel);
    }

    public static int StopCounter(int cpu, int counter) {
        return monitorprof.PerfCounter.StopCounter(cpu, counter);
    }

    public static int ResumeCounter(int cpu, int counter) {
        return monitorprof.PerfCounter.ResumeCounter(cpu, counter);
    }

    public static int SetCounter(int cpu, int counter, long value) {
        return monitorprof.PerfCounter.SetCounter(cpu, counter, value);
    }

    public static int GetCounter(int cpu, int counter, long[] counts, long[] tsc) {
        return monitorprof.PerfCounter.GetCounter(cpu, counter, counts, tsc);
    }
}

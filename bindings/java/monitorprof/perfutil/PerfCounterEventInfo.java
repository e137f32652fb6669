package monitorprof.perfutil;

/** What PerfCounter.GetPerfCounterEventInfo fills in. Code written for PerfUtil expects it here. */
public final class PerfCounterEventInfo {
    public String name;
    public String description;
    public int event_id;
}

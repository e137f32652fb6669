import static java.util.stream.Collectors.joining;
import static monitorprof.PerfCounter.GetLastErrorMessage;
import static monitorprof.perfutil.PerfCounter.*;
import static org.junit.jupiter.api.Assertions.*;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import monitorprof.CounterException;
import monitorprof.perfutil.PerfCounter;
import monitorprof.perfutil.PerfCounterEventInfo;
import org.junit.jupiter.api.Test;

/** The class with PerfUtil's signatures. SimulatedPerfUtilTest has its raw counters. */
class PerfUtilTest {
    private static final String SIGNATURES = """
        int OpenPerfCounterFacilityExclusive()
        int ClosePerfCounterFacility()
        int GetNumberOfPerfCounterEventsSupported()
        int GetNumberOfSimultaneousPerfCounterEventsSupported()
        boolean IsPerfCounterEventSupported(int)
        boolean IsPerfCounterEventSupported(String)
        boolean IsPerfCounterEventActive(int)
        boolean IsPerfCounterEventActive(String)
        boolean AnyPerfCounterEventActive()
        int GetPerfCounterEventList(int[])
        int GetPerfCounterEventList(String[])
        int GetPerfCounterEventInfo(int, PerfCounterEventInfo)
        int GetPerfCounterEventInfo(String, PerfCounterEventInfo)
        int InitEventCounter(int, int)
        int TerminateEventCounter(int)
        int StopEventCounter(int)
        int ResumeEventCounter(int)
        int ResetEventCounter(int)
        int GetEventCounter(int, long[], long[])
        int GetNumberOfPerfCounters()
        int GetMaxPerfCounterNumber()
        boolean IsPerfCounterSupported(int)
        boolean IsPerfCounterSupported(String)
        boolean IsPerfCounterMsrValid(int)
        int GetPerfCounterList(int[])
        int GetPerfCounterList(String[])
        int GetPerfCounterNumberFromName(String)
        String GetPerfCounterNameFromNumber(int)
        int GetPerfCounterMsr(int)
        int GetPerfCounterMsr(String)
        int StartP4Counter(int, int, int, int, int, int, int, int)
        int StartP6Counter(int, int, int, int)
        int StartAmdCounter(int, int, int, int)
        int StopCounter(int, int)
        int ResumeCounter(int, int)
        int SetCounter(int, int, long)
        int GetCounter(int, int, long[], long[])
        """;

    private static String signature(Method method) {
        assertTrue(Modifier.isStatic(method.getModifiers()), method.getName());
        return method.getReturnType().getSimpleName() + " " + method.getName()
            + Arrays.stream(method.getParameterTypes()).map(Class::getSimpleName)
                .collect(joining(", ", "(", ")"));
    }

    @Test
    void itHasPerfUtilsSignaturesAndNoOthers() {
        assertEquals(SIGNATURES.lines().sorted().toList(),
            Arrays.stream(PerfCounter.class.getDeclaredMethods())
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .map(PerfUtilTest::signature).sorted().toList());
    }

    @Test
    void anEventIsFoundAndDescribedBothWays() {
        PerfCounterEventInfo byName = new PerfCounterEventInfo();
        PerfCounterEventInfo byId = new PerfCounterEventInfo();
        assertEquals(0, GetPerfCounterEventInfo("faults", byName));
        assertEquals(0, GetPerfCounterEventInfo(byName.event_id, byId));
        assertEquals(List.of("page-faults", byName.description, byName.event_id),
            List.of(byId.name, byId.description, byId.event_id));
        assertTrue(IsPerfCounterEventSupported("faults"));
        assertTrue(IsPerfCounterEventSupported(byId.event_id));

        int count = GetNumberOfPerfCounterEventsSupported();
        int[] ids = new int[count];
        String[] names = new String[count];
        assertEquals(count, GetPerfCounterEventList(ids));
        assertEquals(count, GetPerfCounterEventList(names));
        assertEquals(byId.event_id, ids[List.of(names).indexOf("page-faults")]);
    }

    @Test
    void whatIsWrongIsRefusedWithAReason() {
        PerfCounterEventInfo info = new PerfCounterEventInfo();
        assertFalse(IsPerfCounterEventSupported("no-such-event"));
        assertFalse(IsPerfCounterEventSupported(EVENT_INVALID_ID));
        assertEquals(CounterException.INVALID, GetPerfCounterEventInfo("no-such-event", info));
        assertTrue(GetLastErrorMessage().contains("no-such-event"), GetLastErrorMessage());
        assertNull(info.name);
        assertEquals(CounterException.INVALID, GetPerfCounterEventInfo("faults", null));
    }

    private static long total(int id) {
        long[] counts = new long[monitorprof.PerfCounter.GetNumberOfCpus()];
        assertEquals(0, GetEventCounter(id, counts, new long[counts.length]));
        return Arrays.stream(counts).sum();
    }

    @Test
    void anEventCountsFromInitToTerminate() {
        PerfCounterEventInfo faults = new PerfCounterEventInfo();
        GetPerfCounterEventInfo("page-faults", faults);
        int id = faults.event_id;
        assertEquals(0, OpenPerfCounterFacilityExclusive());
        assertEquals(0, InitEventCounter(id, CTR_LEVEL_USER), GetLastErrorMessage());
        assertTrue(AnyPerfCounterEventActive() && IsPerfCounterEventActive(id)
            && IsPerfCounterEventActive("page-faults"));
        assertEquals(0, StopEventCounter(id));
        assertEquals(0, ResetEventCounter(id));
        Pages.touchFresh();
        assertEquals(0, total(id));
        assertEquals(0, ResumeEventCounter(id));
        Pages.touchFresh();
        assertTrue(total(id) >= Pages.COUNT);
        assertEquals(0, TerminateEventCounter(ALL_EVENTS));
        assertFalse(AnyPerfCounterEventActive() || IsPerfCounterEventActive(id)
            || IsPerfCounterEventActive("page-faults"));
        assertEquals(0, ClosePerfCounterFacility());
    }
}

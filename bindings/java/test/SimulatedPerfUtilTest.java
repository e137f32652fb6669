import static monitorprof.PerfCounter.GetLastErrorMessage;
import static monitorprof.perfutil.PerfCounter.*;
import static org.junit.jupiter.api.Assertions.*;

import monitorprof.CounterException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** On the machine of SimulatedPmuTest, where a count shows the raw code that was asked for. */
@Tag("simulated")
class SimulatedPerfUtilTest {
    private static long count(int cpu, int counter) {
        long[] counts = new long[4];
        assertEquals(0, GetCounter(cpu, counter, counts, new long[4]), GetLastErrorMessage());
        return counts[cpu];
    }

    @Test
    void countersAreKnownByNumberNameAndAddress() {
        int last = GetMaxPerfCounterNumber();
        int[] numbers = new int[GetNumberOfPerfCounters()];
        String[] names = new String[numbers.length];
        assertEquals(last + 1, GetPerfCounterList(numbers));
        assertEquals(last + 1, GetPerfCounterList(names));
        assertEquals(names[last], GetPerfCounterNameFromNumber(numbers[last]));
        assertEquals(last, GetPerfCounterNumberFromName(names[last]));
        assertEquals(GetPerfCounterMsr(last), GetPerfCounterMsr(names[last]));
        assertEquals(4, GetNumberOfSimultaneousPerfCounterEventsSupported());
        assertTrue(IsPerfCounterSupported(last) && IsPerfCounterSupported(names[last])
            && IsPerfCounterMsrValid(GetPerfCounterMsr(last)));
        assertFalse(IsPerfCounterSupported(last + 1) || IsPerfCounterSupported("none")
            || IsPerfCounterMsrValid(1));
        assertEquals(CTR_INVALID_ID, GetPerfCounterNumberFromName("none"));
    }

    @Test
    void theStartMethodsTakeTheirArgumentsInPerfUtilsOrder() {
        switch (System.getenv("SIMULATED_FAMILY")) {
            case "6" -> startsBothP6Counters();
            case "15" -> {
                assertEquals(0, StartP4Counter(2, 7, 1, 0x39000, 0x3b8, 0x04000205, 0, 0));
                assertEquals(7 + 0x4c00020000030000L, count(2, 1));
            }
            default -> {
                assertEquals(0, StartAmdCounter(2, 7, 1, 0x804100c0));
                assertEquals(7 + 0x800000c0L, count(2, 1));
                assertEquals(CounterException.NOT_SUPPORTED, StartP6Counter(2, 7, 0, 0x4100c0));
            }
        }
        assertEquals(0, StopCounter(2, 1));
        assertEquals(0, SetCounter(2, 1, 42));
        assertEquals(42, count(2, 1));
        assertEquals(0, ResumeCounter(2, 1));
        assertTrue(count(2, 1) > 42);
    }

    private static void startsBothP6Counters() {
        // A select of 0, or of the enable bit alone, leaves its counter out.
        assertEquals(0, StartP6Counter(0, 7, 0x4100c0, 0));
        assertEquals(7 + 0xc0, count(0, 0));
        assertEquals(CounterException.NOT_STARTED, GetCounter(0, 1, new long[4], null));
        assertEquals(0, StartP6Counter(1, -1, 0x400000, 0x1003c));
        assertEquals(0x3c - 1, count(1, 1));
        assertEquals(CounterException.INVALID, StartP6Counter(ALL_CPUS, 7, 0, 0));

        assertEquals(0, StartP6Counter(ALL_CPUS, 7, 0x4100c0, 0x80014f2e));
        assertEquals(7 + 0xc0, count(2, 0));
        assertEquals(7 + 0x80004f2eL, count(2, 1));
    }
}

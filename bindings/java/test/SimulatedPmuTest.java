import static monitorprof.PerfCounter.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import monitorprof.CounterException;
import monitorprof.Counters;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs on four simulated CPUs, where an event counts its own raw code each time it is enabled. */
@Tag("simulated")
class SimulatedPmuTest {
    private interface Start {
        int on(int cpu, long value, int counter);
    }

    private record Family(int counters, String second, int msr, long code, Start start) {
    }

    private static final Map<String, Family> FAMILIES = Map.of(
        "6", new Family(4, "IA32_PMC1", 0xc2, 0x80004f2eL,
            (cpu, value, counter) -> StartP6Counter(cpu, value, counter, 0x80414f2e)),
        "15", new Family(18, "BPU_COUNTER1", 0x301, 0x4c00020000030000L,
            (cpu, value, counter) ->
                StartP4Counter(cpu, value, counter, 0x39000, 0x3b8, 0x04000205, 0, 0)),
        "25", new Family(4, "PERF_CTR1", 0xc0010203, 0x10000038eL,
            (cpu, value, counter) -> StartAmdCounter(cpu, value, counter, 0x1_0041_038eL)));

    private final Family family = FAMILIES.get(System.getenv("SIMULATED_FAMILY"));

    private static long[] counts(int cpu, int counter) {
        long[] counts = {-1, -1, -1, -1};
        assertEquals(0, GetCounter(cpu, counter, counts, new long[4]), GetLastErrorMessage());
        return counts;
    }

    @Test
    void countersHaveTheFamilysNamesAndAddresses() {
        int[] numbers = new int[family.counters];
        String[] names = new String[family.counters];
        assertEquals(family.counters, GetNumberOfPerfCounters());
        assertEquals(family.counters - 1, GetMaxPerfCounterNumber());
        assertEquals(family.counters, GetPerfCounterList(numbers));
        assertEquals(family.counters, GetPerfCounterList(names));
        assertEquals(0, GetPerfCounterList(new String[family.counters - 1]));
        assertEquals(List.of(1, family.second), List.of(numbers[1], names[1]));
        assertEquals(1, GetPerfCounterNumberFromName(family.second));
        assertEquals(family.msr, GetPerfCounterMsr(1));
        assertEquals(family.msr, GetPerfCounterMsr(family.second));
        assertEquals(List.of(1, 1, 0), List.of(IsPerfCounterMsrValid(family.msr),
            IsPerfCounterSupported(family.second), IsPerfCounterSupported(family.counters)));
    }

    @Test
    void aPackagesEventIsUnderOneOfItsCpus() {
        try (Counters energy = Counters.ofCpus(null, "power/energy-pkg/")) {
            assertEquals(List.of(0, 2),
                List.copyOf(energy.countByCpu("power/energy-pkg/").keySet()));
        }
    }

    @Test
    void aCounterCountsItsEncodingOnFromItsValue() {
        long first = 7 + family.code;
        assertEquals(0, family.start.on(ALL_CPUS, 7, 1), GetLastErrorMessage());
        assertArrayEquals(new long[] {first, first, first, first}, counts(ALL_CPUS, 1));
        assertEquals(0, StopCounter(2, 1));
        assertEquals(0, SetCounter(2, 1, 42));
        assertArrayEquals(new long[] {-1, -1, 42, -1}, counts(2, 1));
        assertEquals(0, ResumeCounter(2, 1));
        assertArrayEquals(new long[] {first, first, 42 + family.code, first}, counts(ALL_CPUS, 1));
        assertEquals(0, family.start.on(3, 0, 2));
        assertArrayEquals(new long[] {-1, -1, -1, family.code}, counts(ALL_CPUS, 2));
    }

    @Test
    void theOtherFamiliesAreRefused() {
        FAMILIES.values().stream().filter(other -> other != family).forEach(
            other -> assertEquals(CounterException.NOT_SUPPORTED, other.start.on(0, 0, 0)));
    }
}
